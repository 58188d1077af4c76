# Finds the libraries, and names in one message all that are missing or too old.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(CheckCXXSourceCompiles)

set(unmet_needs "")

function(regprof_check_version name found oldest)
  if(NOT found)
    list(APPEND unmet_needs "${name} ${oldest} or newer, which is not installed")
  elseif(found VERSION_LESS oldest)
    list(APPEND unmet_needs "${name} ${oldest} or newer, and this is ${found}")
  endif()
  return(PROPAGATE unmet_needs)
endfunction()

macro(regprof_need_package name oldest)
  find_package(${name} QUIET)
  regprof_check_version(${name} "${${name}_VERSION}" ${oldest})
endmacro()

macro(regprof_need_module name oldest)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name})
  regprof_check_version(${name} "${${name}_VERSION}" ${oldest})
endmacro()

macro(regprof_need_file variable description)
  if(NOT ${variable})
    list(APPEND unmet_needs "${description}, which is not installed")
  endif()
endmacro()

regprof_need_package(absl 20220623)
regprof_need_package(fmt 9)
regprof_need_module(capstone 4)
regprof_need_module(libbpf 1.0)
regprof_need_module(libdebuginfod 0.188)
regprof_need_module(libdeflate 1.9)
regprof_need_module(libdw 0.188)
regprof_need_module(libelf 0.188)
regprof_need_module(liblzma 5.2)
regprof_need_module(libtraceevent 1.5)
regprof_need_module(libxxhash 0.8)
regprof_need_module(libzstd 1.4)
regprof_need_module(zlib 1.2.11)
if(capstone_VERSION VERSION_GREATER_EQUAL 6)
  list(APPEND unmet_needs "capstone 4 or 5, and this is ${capstone_VERSION}, which renames the arm64 interface")
endif()

find_path(CURL_HEADERS curl/curl.h)
find_library(CURL_LIBRARY curl)
find_library(IBERTY_LIBRARY iberty)
find_library(PFM_LIBRARY pfm)
find_path(PROTOZERO_HEADERS protozero/pbf_reader.hpp)
regprof_need_file(CURL_HEADERS "libcurl 7.66 or newer, with its headers")
regprof_need_file(IBERTY_LIBRARY "libiberty, of binutils")
regprof_need_file(PFM_LIBRARY libpfm4)
regprof_need_file(PROTOZERO_HEADERS protozero)

# LLVM's demangler is a header, so the host's serves a cross build too. Debian has a folder for each version.
function(regprof_has_recent_demangler is_usable folder)
  file(STRINGS ${folder}/llvm/Demangle/ItaniumDemangle.h concepts REGEX "class RequiresExpr")
  if(NOT concepts)
    set(${is_usable} FALSE PARENT_SCOPE)
  endif()
endfunction()
file(GLOB llvm_folders /usr/include/llvm-[0-9]* /usr/lib*/llvm*/include)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_path(LLVM_DEMANGLER_HEADERS llvm/Demangle/ItaniumDemangle.h HINTS ${llvm_folders} NO_CMAKE_FIND_ROOT_PATH
          VALIDATOR regprof_has_recent_demangler)
regprof_need_file(LLVM_DEMANGLER_HEADERS "the headers of LLVM 18 or newer")

# regprof declares for itself what later kernels added.
check_cxx_source_compiles("#include <linux/version.h>
  static_assert(LINUX_VERSION_CODE >= KERNEL_VERSION(5, 10, 0));
  int main() {}" REGPROF_HAS_KERNEL_HEADERS)
if(NOT REGPROF_HAS_KERNEL_HEADERS)
  unset(REGPROF_HAS_KERNEL_HEADERS CACHE)
  list(APPEND unmet_needs "the headers of Linux 5.10 or newer")
endif()

if(unmet_needs)
  list(JOIN unmet_needs "\n  " unmet_needs)
  message(FATAL_ERROR "regprof needs:\n  ${unmet_needs}\n"
                      "Their packages are listed in scripts/packages/: build for Debian, dnf and pacman for others.")
endif()
