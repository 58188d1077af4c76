#include "export/flame_svg.h"

#include <algorithm>

#include "base/text/escape.h"
#include "embedded/flame_graph_script.h"
#include "query/names/short_names.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::string_view kFlameStyle = R"(
text { font: 12px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1d2127 }
#title { font-size: 16px; font-weight: bold }
#boxes g, .button { cursor: pointer }
#boxes rect { stroke: #fff; stroke-width: .5 }
#boxes text { pointer-events: none }
#boxes g:hover rect { stroke: #1d2127; stroke-width: 1 }
#boxes .dashed rect, .dashed rect { stroke: #1d2127; stroke-width: 1; stroke-dasharray: 3 2 }
.dark text, #boxes .match text { fill: #fff }
#boxes .match rect { fill: #1d3f8f }
.button { text-decoration: underline }
.below { opacity: .55 }
.hidden { display: none }
)";

// In pixels. The script reads the first three from the picture.
constexpr double kFlameMargin = 10;
constexpr double kFlameWidth = 1180;
constexpr double kCharacterWidth = 7.25;
constexpr std::uint32_t kRowHeight = 17;
constexpr std::uint32_t kFlameHeader = 56;
constexpr std::uint32_t kFlameFooter = 50;

/// Browsers slow down with the number of elements, so the narrowest boxes beyond this many are not drawn.
constexpr std::size_t kMostBoxes = 20'000;

std::uint64_t least_drawn_weight(const CallTree& tree) {
  if (tree.nodes.size() <= kMostBoxes) return 1;
  std::vector<std::uint64_t> weights(tree.nodes.size());
  for (NodeId id = 0; id < weights.size(); ++id) weights[id] = tree.total_of(id).weight;
  std::ranges::nth_element(weights, weights.begin() + kMostBoxes, std::greater{});
  // What is wide enough to see is always drawn.
  return std::min(weights[kMostBoxes], tree.total().weight / 2000) + 1;
}

std::string fill_of(Hsl color) { return fmt::format("hsl({},{}%,{}%)", color.hue, color.saturation, color.lightness); }

std::string classes_of(const FlameLook& look) {
  const bool is_dark = look.color.lightness < 52;
  if (!is_dark && !look.is_dashed) return "";
  return fmt::format(R"( class="{} {}")", is_dark ? "dark" : "", look.is_dashed ? "dashed" : "");
}

/// The script chooses among these when a zoom changes a box's width.
std::string short_forms_of(const std::string& name) {
  const std::string bare = bare_name(name);
  const std::string own = own_name(name);
  return (bare == name ? "" : fmt::format(R"( data-bare="{}")", xml_text(bare))) +
         (own == bare ? "" : fmt::format(R"( data-own="{}")", xml_text(own)));
}

void write_boxes(const CallTree& tree, const FlamePicture& picture, std::uint64_t least, std::uint32_t base,
                 Sink& out) {
  const auto whole = static_cast<double>(tree.total().weight);
  // Where the next box of each row starts, as a share of the whole.
  std::vector<double> next_start{0};
  for (NodeId id = 0; id < tree.nodes.size();) {
    const CallNode& node = tree.nodes[id];
    const double share = static_cast<double>(tree.total_of(id).weight) / std::max(whole, 1.0);
    const double start = std::exchange(next_start[node.depth], next_start[node.depth] + share);
    if (tree.total_of(id).weight < least) {
      id = node.end;
      continue;
    }
    next_start.resize(node.depth + 1);
    next_start.push_back(start);

    const FlameLook look = picture.look_of(id);
    const std::string& name = tree.entry_of(id).name;
    // A label's brackets hold no parameters that could be left out.
    const bool is_verbatim = tree.entry_of(id).is_label_row();
    const double x = kFlameMargin + start * kFlameWidth;
    const std::uint32_t y = base - (node.depth + 1) * kRowHeight;
    const auto characters = static_cast<std::size_t>(std::max(share * kFlameWidth - 6, 0.0) / kCharacterWidth);
    out.print(R"(<g{}{} data-at="{:.9f} {:.9f} {}"><title>{}&#10;{}</title>)", classes_of(look),
              is_verbatim ? R"( data-verbatim="")" : short_forms_of(name), start, share, node.depth, xml_text(name),
              xml_text(look.details));
    out.print(R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" fill="{}"/><text x="{:.1f}" y="{}">{}</text></g>)",
              x, y, share * kFlameWidth, kRowHeight - 1, fill_of(look.color), x + 3, y + 12,
              characters < 3 ? "" : xml_text(is_verbatim ? fit_text(name, 0, characters) : fit_name(name, characters)));
    out.write('\n');
    ++id;
  }
}

void write_flame_footer(const FlamePicture& picture, std::uint32_t base, Sink& out) {
  out.print(R"(<text id="details" x="{}" y="{}"></text>)", kFlameMargin, base + 17);
  double x = kFlameMargin;
  for (const FlameLook& look : picture.legend) {
    out.print(R"(<g{}><rect x="{:.0f}" y="{}" width="12" height="12" fill="{}"/><text x="{:.0f}" y="{}">{}</text></g>)",
              look.is_dashed ? R"( class="dashed")" : "", x, base + 29, fill_of(look.color), x + 17, base + 39,
              xml_text(look.details));
    x += 32 + kCharacterWidth * static_cast<double>(look.details.size());
  }
  // The script shows these, as they do nothing without it.
  const auto control = [&](std::string_view id, std::string_view classes, double inset, std::string_view text) {
    out.print(R"(<text id="{}" class="{}" x="{}" y="{}" text-anchor="end">{}</text>)", id, classes,
              kFlameMargin + kFlameWidth - inset, base + 39, text);
  };
  control("matched", "", 230, "");
  control("reset", "button hidden", 90, "Reset (Esc)");
  control("search", "button hidden", 0, "Search (/)");
}

}  // namespace

void write_flame_svg(const CallTree& tree, const FlamePicture& picture, Sink& out) {
  const std::uint64_t least = least_drawn_weight(tree);
  std::uint32_t rows = 1;
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    if (tree.total_of(id).weight >= least) rows = std::max(rows, tree.nodes[id].depth + 1);
  }
  const std::uint32_t base = kFlameHeader + rows * kRowHeight;

  out.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
  out.print(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)",
            kFlameWidth + 2 * kFlameMargin, base + kFlameFooter);
  out.print(R"(<style>{}</style><rect width="100%" height="100%" fill="#fff"/>)", kFlameStyle);
  out.print(R"(<text id="title" x="{0}" y="24">{1}</text><text x="{0}" y="43">{2}</text>)", kFlameMargin,
            xml_text(picture.title), xml_text(picture.subtitle));
  out.print(R"(<g id="boxes" data-scale="{} {} {}">{})", kFlameMargin, kFlameWidth, kCharacterWidth, '\n');
  write_boxes(tree, picture, least, base, out);
  out.write("</g>\n");
  write_flame_footer(picture, base, out);
  out.print("\n<script><![CDATA[\n{}]]></script>\n</svg>\n", embedded::kFlameGraphScript);
}

}  // namespace regprof
