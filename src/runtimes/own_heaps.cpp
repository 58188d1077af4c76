#include "runtimes/own_heaps.h"

#include <array>

namespace regprof {

std::span<const OwnHeap> own_heaps() {
  static constexpr auto kHeaps = std::to_array<OwnHeap>({
      {"PyEval_EvalCode", true,
       "Python keeps objects of up to 512 bytes in a heap of its own, so they are not seen, and its arenas count as "
       "`mapped`. Set PYTHONMALLOC=malloc to see them."},
      {"ruby_xmalloc", true,
       "Ruby keeps its objects in a heap of its own, so only what they hold outside it is seen, such as long strings "
       "and arrays"},
      {"zend_execute", true,
       "PHP keeps its values in a heap of its own, so they are not seen, and its chunks count as `mapped`. Set "
       "USE_ZEND_ALLOC=0 to see them."},
      {"gHotSpotVMStructs", false,
       "the JVM keeps Java objects in a heap of its own, so only native memory and direct buffers are seen. A heap "
       "dump "
       "from jcmd shows the objects."},
      {"_ZN2v87Isolate10GetCurrentEv", false,
       "V8 keeps JavaScript objects in a heap of its own, so only native memory and buffers are seen. `node "
       "--heap-prof` shows the objects."},
      {"coreclr_initialize", false,
       ".NET keeps managed objects in a heap of its own, so only native memory is seen. dotnet-gcdump shows the "
       "objects."},
      {".go.buildinfo", false,
       "Go keeps its values in a heap of its own, so only what C code allocates is seen. runtime/pprof's heap profile "
       "shows the values."},
      {"caml_alloc_shr", false,
       "OCaml keeps its values in a heap of its own, so they are not seen, and only that heap's growth is"},
      {"luaJIT_setmode", false,
       "LuaJIT keeps its values in a heap of its own, so they are not seen, and only its growth counts as `mapped`"},
  });
  return kHeaps;
}

}  // namespace regprof
