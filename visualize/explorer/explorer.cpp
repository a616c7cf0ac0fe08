#include "visualize/explorer/explorer.hpp"

#include <fmt/core.h>

#include "explorer_assets.hpp"
#include "sim/layout/tmem.hpp"
#include "visualize/draw/text.hpp"

namespace b200sim::visualize {
namespace {

/// For each shape of tcgen05.ld, the cell that each thread gets in each register.
std::string tmem_shapes() {
  constexpr uint32_t kRepeats = 8;
  constexpr uint32_t kThreads = 32;
  std::string shapes;
  using enum layout::TmemShape;
  for (const layout::TmemShape shape : {s32x32b, s16x64b, s16x128b, s16x256b}) {
    const uint32_t registers = layout::registers_per_repeat(shape);
    shapes += fmt::format(R"("{}":{{registers:{},cells:[)", to_string(shape), registers);
    for (uint32_t i = 0; i < kRepeats * registers * kThreads; ++i) {
      const layout::TmemAddress cell = layout::tmem_cell(shape, i % kThreads, i / kThreads);
      shapes += fmt::format("[{},{}],", cell.lane, cell.column);
    }
    shapes += "]},\n";
  }
  return fmt::format("\"use strict\";\nconst TMEM_SHAPES = {{\n{}}};\n", shapes);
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
  return fmt::format(fmt::runtime(kExplorerHtml), fmt::arg("style", kExplorerCss), fmt::arg("model", tmem_shapes()),
                     fmt::arg("script", kExplorerScript), fmt::arg("heading", escape_markup(views_heading)),
                     fmt::arg("buttons", buttons), fmt::arg("figures", figures));
}

}  // namespace b200sim::visualize
