regprof_layer(cli USES abi analysis base capture doctor export import profile query record report script store stream
                       terminal)

add_executable(regprof_program main.cpp)
target_link_libraries(regprof_program PRIVATE regprof_cli)
set_target_properties(regprof_program PROPERTIES OUTPUT_NAME regprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
