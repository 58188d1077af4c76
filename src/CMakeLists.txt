# In dependency order: a folder includes only those before it.
foreach(folder IN ITEMS base abi format binary process unwind attribute symbols capture profile pipeline api output cli)
  add_subdirectory(${folder})
endforeach()
