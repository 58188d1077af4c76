# In dependency order: a folder includes only those before it.
foreach(folder IN ITEMS base abi format binary process unwind attribute symbols capture profile pipeline api output cli)
  add_subdirectory(${folder})
endforeach()

# Every frame of every sample passes through these. The others would only take longer to build.
foreach(layer IN ITEMS abi format unwind attribute symbols profile pipeline)
  target_compile_options(regprof_${layer} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()
