#pragma once

#include <string>
#include <vector>

#include "terminal/text_page.h"

namespace regprof {

/// Takes over the terminal on standard input and output. It is given back on destruction, while the process is
/// suspended, and before any signal that can be caught kills it. There is one at a time.
class FullScreen {
 public:
  struct Size {
    std::size_t columns = 0;
    std::size_t rows = 0;
    bool operator==(const Size&) const = default;
  };

  [[nodiscard]] static bool is_available();

  explicit FullScreen(bool color);
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  [[nodiscard]] static Size size();
  /// What has been typed since the last call. It does not wait.
  [[nodiscard]] static std::string read_input();
  /// Whether the terminal was resized or taken back since the last `draw`.
  [[nodiscard]] bool needs_drawing() const;
  void draw(const std::vector<TextLine>& lines);

 private:
  bool color_;
  Size drawn_size_;
  std::vector<int> caught_signals_;
};

}  // namespace regprof
