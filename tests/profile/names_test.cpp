#include "query/names.h"

#include <gtest/gtest.h>

#include <random>

#include "query/names/file_labels.h"

namespace regprof {
namespace {

struct NameForms {
  std::string whole;
  std::string bare;
  std::string own;
};

void expect_forms(const std::vector<NameForms>& names) {
  for (const NameForms& name : names) {
    EXPECT_EQ(bare_name(name.whole), name.bare) << name.whole;
    EXPECT_EQ(own_name(name.whole), name.own) << name.whole;
    EXPECT_TRUE(function_matches(name.bare, name.whole)) << "what a table shows can be typed: " << name.whole;
    EXPECT_TRUE(function_matches(name.own, name.whole)) << name.whole;
  }
}

TEST(Names, ShortFormsOfCpp) {
  expect_forms({
      {"void a::b<int, std::pair<c, d> >(char) const", "a::b", "b"},
      {"std::vector<int>::operator[](unsigned long) &&", "std::vector::operator[]", "operator[]"},
      {"bool std::operator< <char>(x const&, y const&)", "std::operator<", "operator<"},
      {"s std::operator+<char>(char const*, s&&)", "std::operator+", "operator+"},
      {"n::f::operator()(int)", "n::f::operator()", "f::operator()"},
      {"operator new(unsigned long)", "operator new", "operator new"},
      {"operator delete[](void*)", "operator delete[]", "operator delete[]"},
      {"a::operator std::vector<int>() const", "a::operator std::vector", "operator std::vector"},
      {"p<t>::operator->() const", "p::operator->", "operator->"},
      {"(anonymous namespace)::run(void (*)(int))", "(anonymous namespace)::run", "run"},
      {"a::name[abi:cxx11](int) const [clone .cold]", "a::name", "name"},
      {"decltype ({parm#1}.size()) n::count<v>(v const&)", "n::count", "count"},
      {"decltype(auto) n::get<0>(t&)", "n::get", "get"},
      {"std::enable_if<((3)>(2)), void>::type n::f<3>()", "n::f", "f"},
      {"std::enable_if<(1)<(2), void>::type n::f<1>()", "n::f", "f"},
      {"void (*n::pick<int>(int))(char)", "n::pick", "pick"},
      {"auto n::f(int) const::{lambda(auto:1&)#2}::operator()<int>(int&) const", "n::f::{lambda#2}::operator()",
       "f::{lambda#2}::operator()"},
      {"sorter(int)::<lambda(auto:1&)>::operator()<p<int> >", "sorter::<lambda>::operator()",
       "sorter::<lambda>::operator()"},
      {"non-virtual thunk to a::b(int)", "non-virtual thunk to a::b", "non-virtual thunk to a::b"},
      {"a::f(int) [folded with b::g(int)]", "a::f", "f"},
  });
}

TEST(Names, ShortFormsOfRust) {
  expect_forms({
      {"alloc::slice::<impl [T]>::sort", "alloc::slice::sort", "sort"},
      {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc::vec::Vec::drop", "drop"},
      {"<A as core::slice::cmp::SliceOrd>::compare", "core::slice::cmp::SliceOrd::compare", "compare"},
      {"<&mut app::Reader<R> as std::io::Read>::read", "app::Reader::read", "read"},
      {"<fn() -> u8 as core::ops::FnOnce<()>>::call_once", "core::ops::FnOnce::call_once", "call_once"},
      {"<u64>::rotate_left", "u64::rotate_left", "rotate_left"},
      {"app::show::<impl core::fmt::Display for app::Row<T>>::fmt", "app::show::Row::fmt", "fmt"},
      {"std::panic::catch_unwind::<std::rt::{closure#0}, isize>", "std::panic::catch_unwind", "catch_unwind"},
      {"app::main::{{closure}}", "app::main::{{closure}}", "main::{{closure}}"},
  });
  EXPECT_TRUE(
      function_matches("<alloc::vec::Vec as core::ops::Drop>::drop", "<alloc::vec::Vec<T> as core::ops::Drop>::drop"));
}

TEST(Names, ShortFormsOfOtherLanguages) {
  expect_forms({
      {"net/http.(*Server).Serve", "net/http.(*Server).Serve", "Serve"},
      {"slices.Sort[go.shape.[]int,go.shape.int]", "slices.Sort", "Sort"},
      {"a.b/c.(*List[go.shape.struct { x int }]).Push.func1", "a.b/c.(*List).Push.func1", "Push.func1"},
      {"java.util.HashMap.<init>", "java.util.HashMap.<init>", "HashMap.<init>"},
      {"int java.lang.String.indexOf(int, int)", "java.lang.String.indexOf", "indexOf"},
      {"<module>", "<module>", "<module>"},
      {"Cart.add.<locals>.<lambda>", "Cart.add.<locals>.<lambda>", "add.<locals>.<lambda>"},
      {"Cart.add [in shop/cart.py]", "Cart.add [in shop/cart.py]", "add [in shop/cart.py]"},
      {"block (2 levels) in Cart#add", "block (2 levels) in Cart#add", "block (2 levels) in Cart#add"},
      {"tcp_ack.constprop.0", "tcp_ack.constprop.0", "tcp_ack.constprop.0"},
      {"libz.so.1+0x4970", "libz.so.1+0x4970", "libz.so.1+0x4970"},
      {"[libz.so.1]", "[libz.so.1]", "[libz.so.1]"},
      {"unpaired<(", "unpaired<(", "unpaired<("},
  });
}

TEST(Names, AnyTextHasAShortFormThatIsNotEmpty) {
  const std::vector<std::string> tokens{"<",     ">",        "(",        ")",  "[",      "]",    "{",
                                        "}",     "::",       " ",        ".",  "f",      " as ", "<impl ",
                                        " for ", "operator", "{lambda(", "(*", " const", "->",   "&"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string name;
    for (int left = trial % 10; left >= 0; --left) name += tokens[random() % tokens.size()];
    for (int level = 0; level <= kShortestAbridgement; ++level) ASSERT_NE(abridged_name(name, level), "") << name;
    ASSERT_TRUE(bare_name(name).ends_with(own_name(name))) << name;
  }
}

TEST(Names, APatternMatchesWholePartsOfAName) {
  for (const char* pattern : {"parse", "Reader::parse", "json::Reader::parse(char const*)", "pars?", "json::*"}) {
    EXPECT_TRUE(function_matches(pattern, "json::Reader::parse(char const*)")) << pattern;
  }
  for (const char* pattern : {"pars", "arse", "Reader", "char", ""}) {
    EXPECT_FALSE(function_matches(pattern, "json::Reader::parse(char const*)")) << pattern;
  }
}

TEST(FileLabels, HaveAsManyFoldersAsTellThemApart) {
  const std::vector<std::string> paths{"",
                                       "/p/src/vec/mod.rs",
                                       "/p/src/raw/mod.rs",
                                       "/q/src/raw/mod.rs",
                                       "/p/main.rs",
                                       "/p/domain.rs",
                                       "./a/../x/y.h",
                                       "./b/../x/y.h",
                                       "k/z.c",
                                       "/p/k/z.c",
                                       "/k/z.c"};
  const std::vector<std::string> labels{
      "",        "vec/mod.rs", "p/src/raw/mod.rs", "q/src/raw/mod.rs", "main.rs", "domain.rs", "y.h", "y.h", "k/z.c",
      "p/k/z.c", "/k/z.c"};
  EXPECT_EQ(file_labels(paths), labels);
}

}  // namespace
}  // namespace regprof
