#include "visualize/explorer/explorer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "explorer_assets.hpp"
#include "visualize/tiles/tile_view.hpp"

namespace b200sim::visualize {
namespace {

/// Everything that the script shows of one tile. It does no layout arithmetic of its own.
std::string tile_data(const layout::Tile& tile) {
  const NamedTile t("", kGrey, tile);
  std::string chunks;
  for (uint32_t row = 0; row < tile.rows; ++row) {
    for (uint32_t col = 0; col < tile.cols; col += layout::kChunkBytes / tile.element_bytes) {
      chunks += fmt::format("{},", t.address(row, col) / layout::kChunkBytes);
    }
  }
  std::string steps;
  for (uint32_t i = 0; i < t.plan.steps.size(); ++i) {
    const layout::SmemDescriptor& d = t.plan.steps[i].descriptor;
    const Region read = t.step(i);
    steps +=
        fmt::format(R"({{start:{},lbo:{},sbo:{},bits:"{:#018x}",row:{},col:{},rows:{},cols:{}}},)", d.start,
                    t.plan.uses_lbo ? std::to_string(d.lbo) : "null", t.plan.uses_sbo ? std::to_string(d.sbo) : "null",
                    layout::encode(d), read.row, read.col, read.rows, read.cols);
  }
  return fmt::format(
      R"({{major:"{}",swizzle:"{}",bytes:{},rows:{},cols:{},atomRows:{},atomCols:{},atomBytes:{},copies:{},steps:[{}],chunks:[{}]}},)"
      "\n",
      to_string(tile.major), to_string(tile.swizzle), tile.element_bytes, tile.rows, tile.cols, t.plan.atom_rows,
      t.plan.atom_cols, t.plan.atom_bytes, t.plan.boxes.size(), steps, chunks);
}

std::string model_data() {
  constexpr uint32_t kRowBytes = 256;
  constexpr uint32_t kLineBytes = layout::span_bytes(layout::Swizzle::b128);
  std::string tiles;
  using enum layout::Swizzle;
  for (const layout::Major major : {layout::Major::k, layout::Major::mn}) {
    for (const layout::Swizzle swizzle : {none, b32, b64, b128, b128_atom32}) {
      for (const uint32_t size : {2, 1, 4}) {
        const uint32_t rows = major == layout::Major::mn ? std::max(32U, 2 * layout::kMmaKBytes / size) : 32;
        const layout::Tile tile{major, swizzle, rows, kRowBytes / size, size};
        if (layout::tile_problems(tile).empty()) tiles += tile_data(tile);
      }
    }
  }
  std::string banks;
  for (uint32_t byte = 0; byte < kLineBytes; ++byte) banks += fmt::format("{},", layout::bank_of(byte));
  return fmt::format("const MODEL = {{chunkBytes:{},banks:[{}],tiles:[\n{}]}};\n", layout::kChunkBytes, banks, tiles);
}

}  // namespace

std::string explorer_page(const std::string& views_heading, const std::vector<ExplorerView>& views) {
  std::string buttons;
  std::string figures;
  for (const ExplorerView& view : views) {
    buttons += fmt::format("<button type=\"button\">{}</button>\n", escape_markup(view.name));
    figures += fmt::format("<figure hidden>{}</figure>\n", view.svg);
  }
  // One pass, so that nothing in a value is taken for a placeholder.
  return fmt::format(fmt::runtime(kExplorerHtml), fmt::arg("style", kExplorerCss), fmt::arg("model", model_data()),
                     fmt::arg("script", kExplorerScript), fmt::arg("heading", escape_markup(views_heading)),
                     fmt::arg("buttons", buttons), fmt::arg("figures", figures));
}

}  // namespace b200sim::visualize
