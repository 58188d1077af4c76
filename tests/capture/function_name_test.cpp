#include "symbols/function_name.h"

#include <gtest/gtest.h>

#include "regprof/error.h"

namespace regprof {
namespace {

TEST(FunctionName, SplitsModuleAndVersionButNotScopes) {
  const FunctionName versioned("libc:memcpy@@GLIBC_2.14");
  EXPECT_EQ(versioned.module() + " " + versioned.name() + " " + versioned.version(), "libc memcpy GLIBC_2.14");
  EXPECT_EQ(FunctionName("app:a::b").name(), "a::b");
  EXPECT_EQ(FunctionName("a::b").module(), "");
  EXPECT_EQ(FunctionName("name[abi:cxx11]()").module(), "");
  EXPECT_THROW(FunctionName("libc:"), UsageError);
}

TEST(FunctionName, ModuleIsAFileNameWithOrWithoutItsVersion) {
  EXPECT_TRUE(FunctionName("libc:f").matches_module("/lib/libc.so.6"));
  EXPECT_TRUE(FunctionName("libz.so.1:f").matches_module("/lib/libz.so.1.2.13"));
  EXPECT_FALSE(FunctionName("libc:f").matches_module("/lib/libcrypto.so.3"));
}

TEST(FunctionName, MatchesWholeDemangledNames) {
  // shop::Cart::add(long, char const*) const, int twice<int>(int), and operator new(unsigned long)
  for (const char* typed :
       {"shop::Cart::add", "shop::Cart::add(long,char const *)", "shop::Cart::add(long, char const*) const"}) {
    EXPECT_TRUE(FunctionName(typed).matches_symbol("_ZNK4shop4Cart3addElPKc")) << typed;
  }
  for (const char* typed : {"add", "shop::Cart", "shop::Cart::add(long)"}) {
    EXPECT_FALSE(FunctionName(typed).matches_symbol("_ZNK4shop4Cart3addElPKc")) << typed;
  }
  for (const char* typed : {"twice", "twice<int>", "int twice<int>(int)"}) {
    EXPECT_TRUE(FunctionName(typed).matches_symbol("_Z5twiceIiET_S0_")) << typed;
  }
  EXPECT_FALSE(FunctionName("twice").matches_symbol("_Z5twiceIiET_S0_.cold"));
  EXPECT_FALSE(FunctionName("twice").matches_symbol("_Z5twiceIiET_S0_.part.0"));
  EXPECT_TRUE(FunctionName("twice").matches_symbol("_Z5twiceIiET_S0_.isra.0"));
  for (const char* typed : {"hidden", "(anonymous namespace)::hidden(int)"}) {
    EXPECT_TRUE(FunctionName(typed).matches_symbol("_ZN12_GLOBAL__N_16hiddenEi")) << typed;
  }
  EXPECT_TRUE(FunctionName("operator new").matches_symbol("_Znwm"));
  EXPECT_FALSE(FunctionName("operator new").matches_symbol("_Znam"));
}

}  // namespace
}  // namespace regprof
