# One program, compiled as its author did at the release and as they would today. Both run on today's library.
set(release ${CMAKE_CURRENT_SOURCE_DIR}/release)
add_executable(rebuilt_client ${release}/client.cpp)
target_link_libraries(rebuilt_client PRIVATE regprof_api)

# Linked by the file's name, since the target would bring today's headers with it.
add_executable(released_client ${release}/client.cpp)
target_include_directories(released_client PRIVATE ${release}/include)
target_link_libraries(released_client PRIVATE $<TARGET_LINKER_FILE:regprof_api>)
set_target_properties(released_client PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:regprof_api>)
add_dependencies(released_client regprof_api)

# The library does not export this.
target_sources(api_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/api/messages.cpp)

add_dependencies(api_tests rebuilt_client released_client)
target_compile_definitions(api_tests PRIVATE REGPROF_SONAME="$<TARGET_SONAME_FILE_NAME:regprof_api>")
if(TARGET regprof_program)
  add_dependencies(api_tests regprof_program)
endif()
