// The slow program of docs/tutorial.md. It makes up a dictionary and a text, and counts the words that are misspelled.
#include <algorithm>
#include <cstdio>
#include <random>
#include <set>
#include <string>
#include <vector>

std::vector<std::string> make_words(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::string> words(count);
  for (std::string& word : words) {
    while (word.size() < 3) word += static_cast<char>('a' + random() % 26);
  }
  return words;
}

bool is_known(const std::set<std::string>& dictionary, const std::string& word) {
  return std::find(dictionary.begin(), dictionary.end(), word) != dictionary.end();
}

int main() {
  const std::vector<std::string> entries = make_words(1'000, 1);
  const std::set<std::string> dictionary(entries.begin(), entries.end());
  int misspelled = 0;
  for (const std::string& word : make_words(100'000, 2)) {
    if (!is_known(dictionary, word)) ++misspelled;
  }
  std::printf("%d words are misspelled\n", misspelled);
}
