# Each folder's own CMakeLists.txt names the folders that it uses, which come before it here.
foreach(folder IN ITEMS base abi model perfdata elf unwind runtimes binary process attribute symbols variables capture
                        doctor stream record query profile import analysis terminal report script export store api
                        cli)
  add_subdirectory(${folder})
endforeach()

# Every frame of every sample passes through these. The others would only take longer to build.
foreach(layer IN ITEMS abi model perfdata unwind attribute symbols stream profile)
  target_compile_options(regprof_${layer} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()
