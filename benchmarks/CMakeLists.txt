find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cpp)
if(sources)
  add_executable(micro_benchmarks ${sources})
  target_link_libraries(micro_benchmarks PRIVATE regprof_cli benchmark::benchmark_main)
endif()
