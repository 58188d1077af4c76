#include <iostream>
#include <regex>
int main(int c, char** v) {
  std::regex r(v[1]);
  std::smatch m;
  std::string s = v[2];
  if (std::regex_search(s, m, r)) std::cout << m[0] << std::regex_replace(s, r, "x");
}
