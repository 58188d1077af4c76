find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

foreach(package IN ITEMS capstone libbpf libdeflate libdw libelf liblzma libtraceevent libzstd zlib)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED)
