// Stage 3: wide atoms, and the permutation inside them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/tiles/misread.hpp"
#include "visualize/tiles/tile_figures.hpp"

namespace b200sim::visualize {
namespace {

constexpr layout::Swizzle kWidest = layout::Swizzle::b128;
constexpr uint32_t kLineBytes = layout::span_bytes(kWidest);  // one word in every bank

/// Shared memory as lines of banks, with the first chunk of each of an atom's rows marked.
void draw_bank_panel(Canvas& canvas, const Box& box, std::string_view name, const auto& address_of_row) {
  constexpr uint32_t kRows = layout::atom_rows(kWidest);
  constexpr uint32_t kChunks = kLineBytes / layout::kChunkBytes;
  constexpr uint32_t kBanksPerChunk = layout::bank_of(layout::kChunkBytes);
  canvas.paragraph({box.x, box.y - 68}, box.w, name, kBody.bold().centered());
  canvas.fill(box, kWash);
  std::map<uint32_t, uint32_t> users;
  for (uint32_t row = 0; row < kRows; ++row) {
    const uint32_t address = address_of_row(row);
    const Box cell = box.cell(address / kLineBytes, layout::bank_of(address) / kBanksPerChunk, kRows, kChunks);
    canvas.fill(cell, kQ.medium());
    canvas.label(cell, fmt::format("{}", row), kBody.bold());
    ++users[layout::bank_of(address)];
  }
  grid(canvas, box, kRows, kChunks);
  for (uint32_t chunk = 0; chunk < kChunks; ++chunk) {
    canvas.text({box.columns(chunk, 1, kChunks).x + 2, box.y - 10}, fmt::format("{}", chunk * kBanksPerChunk), kTick);
  }
  const uint32_t passes = std::ranges::max_element(users, {}, [](const auto& user) { return user.second; })->second;
  const Box verdict{box.x, box.bottom() + 14, box.w, 34};
  card(canvas, verdict, passes == 1 ? kRight : kWrong,
       passes == 1 ? "no conflict: 1 pass" : fmt::format("same banks: {} passes", passes));
}

}  // namespace

Canvas atom_shapes() {
  Canvas canvas(
      "The swizzle mode sets the atom's width, and so the width of a copy",
      fmt::format("Atoms of BF16, to scale; a cell is a {}-byte chunk, and each row's first is dark. The row "
                  "runs along k in a K-major tile and along m or n in an MN-major one.",
                  layout::kChunkBytes),
      fmt::format("Computed by b200sim's layout model. Copies are for a tile of {0} × {0}, in the ladder's atom order.",
                  kTileSize));
  constexpr std::array kColumns{560.0, 650.0, 745.0, 836.0};
  const std::array header{"elements", "row", "copies of K", "copies of V"};
  for (size_t i = 0; i < header.size(); ++i) canvas.text({kColumns[i], 6}, header[i], kNote.bold().flush_right());
  double y = 26;
  using enum layout::Swizzle;
  for (const layout::Swizzle swizzle : {none, b32, b64, b128}) {
    const NamedTile k = k_major_tile("K", kK, swizzle);
    const uint32_t span = layout::span_bytes(swizzle);
    const uint32_t chunks = span / layout::kChunkBytes;
    const Box atom{110, y, 44.0 * chunks, 72};
    canvas.fill(atom, kK.pale());
    for (uint32_t row = 0; row < k.plan.atom_rows; ++row) {
      canvas.fill(atom.cell(row, k.address(row, 0) % span / layout::kChunkBytes, k.plan.atom_rows, chunks), kK);
    }
    grid(canvas, atom, k.plan.atom_rows, chunks);
    canvas.text({0, atom.center().y}, swizzle_phrase(swizzle), kBody.bold());
    const std::array values{fmt::format("{} × {}", k.plan.atom_rows, k.plan.atom_cols), byte_count(span),
                            fmt::format("{}", k.plan.boxes.size()),
                            fmt::format("{}", v_tile(swizzle).plan.boxes.size())};
    for (size_t i = 0; i < values.size(); ++i)
      canvas.text({kColumns[i], atom.center().y}, values[i], kBody.flush_right());
    y += 88;
  }
  return canvas;
}

Canvas swizzle_permutation() {
  return swizzle_figure(q_tile(kWidest), "The swizzle XORs each chunk's place with its row number");
}

Canvas bank_conflicts() {
  const NamedTile narrow = q_tile();
  const NamedTile wide = q_tile(kWidest);
  Canvas canvas(
      "The XOR lets rows be wide without piling onto the same banks",
      fmt::format("The tensor core wants the same {} bytes of {} rows at once; the numbers are those rows. A line "
                  "of each grid is {} bytes of shared memory, one word in every bank.",
                  layout::kChunkBytes, wide.plan.atom_rows, kLineBytes),
      "Computed by b200sim's layout model. The middle layout is not one that the hardware offers.");
  const Box panel{40, 68, 240, 208};
  canvas.text({30, panel.y - 10}, "bank", kTick.flush_right());
  brace(canvas, panel, Side::left, "successive lines");
  draw_bank_panel(canvas, panel, fmt::format("No swizzle: {}-byte rows,\nso narrow, slow copies", layout::kChunkBytes),
                  [&](uint32_t row) { return narrow.address(row, 0); });
  draw_bank_panel(canvas, panel.moved(280, 0), fmt::format("{}-byte rows,\nwithout the XOR", kLineBytes),
                  [&](uint32_t row) { return layout::swizzled(kWidest, wide.address(row, 0)); });
  draw_bank_panel(canvas, panel.moved(560, 0), fmt::format("{}-byte rows,\nswizzled", kLineBytes),
                  [&](uint32_t row) { return wide.address(row, 0); });
  return canvas;
}

Canvas wide_slices() {
  const NamedTile q = q_tile(kWidest);
  return copies_figure(q, fmt::format("With {}-wide atoms, Q and K take {} copies instead of {}", q.plan.atom_cols,
                                      q.plan.boxes.size(), q_tile().plan.boxes.size()));
}

Canvas steps_inside_atom() {
  const NamedTile q = q_tile(kWidest);
  return moving_start_figure(
      q, fmt::format("{} MMAs step through one atom, then the start jumps to the next slice", q.plan.steps_per_run));
}

Canvas swizzled_k_strides() {
  return strides_figure(q_tile(kWidest), 1, "Swizzled K-major needs only SBO: an MMA never leaves its slice");
}

Canvas swizzled_v_strides() {
  return strides_figure(v_tile(kWidest), 0, "Swizzled V: four atoms an MMA, and LBO and SBO have traded directions");
}

Canvas wrong_sbo() {
  const NamedTile v = v_tile(kWidest);
  const layout::SmemDescriptor& right = v.plan.steps[0].descriptor;
  return wrong_values_figure(v.tile, {.lbo = right.sbo, .sbo = right.lbo},
                             "Swap LBO and SBO, and half of V's atoms change places");
}

Canvas swizzle_mismatch() {
  return wrong_values_figure(q_tile(kWidest).tile, {.swizzle = layout::Swizzle::b64},
                             "If copy and descriptor disagree on the swizzle, the MMA reads other elements");
}

}  // namespace b200sim::visualize
