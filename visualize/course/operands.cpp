// Stages 1 and 2: how the two products find their operands.
#include <fmt/core.h>

#include "sim/layout/instruction_descriptor.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/tiles/tile_figures.hpp"

namespace b200sim::visualize {
namespace {

constexpr uint32_t kShownStep = 2;

void draw_steps(Canvas& canvas, const TileView& view, uint32_t chosen) {
  const NamedTile& t = view.tile;
  const uint32_t steps = t.plan.steps.size();
  const bool k_major = t.tile.major == layout::Major::k;
  canvas.fill(view.box, t.color.pale());
  canvas.fill(view.at(t.step(chosen)), t.color.medium());
  grid(canvas, view.box, k_major ? 1 : steps, k_major ? steps : 1);
  canvas.frame(view.at(t.step(chosen)), kPen);
  for (uint32_t i = 0; i < steps; ++i) {
    canvas.label_if_it_fits(view.at(t.step(i)), fmt::format("{}", i), i == chosen ? kBody.bold() : kTick);
  }
}

/// A × B = D with one step marked, and a caption under each.
void draw_product(Canvas& canvas, const TileView& a, const NamedTile& b_tile, std::string_view result, Color color,
                  const std::array<std::string, 3>& captions) {
  const TileView b(b_tile, {320, 34, 208, 208});
  const Box d = b.box.moved(304, 0);
  draw_steps(canvas, a, kShownStep);
  draw_steps(canvas, b, kShownStep);
  block(canvas, d, color.medium(), fmt::format("every MMA adds\nto all of {}", result));
  const bool b_is_k_major = b_tile.tile.major == layout::Major::k;
  brace(canvas, a.box, Side::top, fmt::format("k = {}", kTileSize));
  brace(canvas, a.box, Side::left, fmt::format("m = {}", kTileSize));
  brace(canvas, b.box, Side::top, fmt::format("{} = {}", b_is_k_major ? 'k' : 'n', kTileSize));
  brace(canvas, b.box, Side::left, fmt::format("{} = {}", b_is_k_major ? 'n' : 'k', kTileSize));
  brace(canvas, d, Side::top, fmt::format("n = {}", kTileSize));
  brace(canvas, d, Side::left, fmt::format("m = {}", kTileSize));
  canvas.text({b.box.x - 54, d.center().y}, "×", Font{24}.centered());
  canvas.text({d.x - 60, d.center().y}, "→", Font{24}.centered());
  const std::array names{a.tile.name, b_tile.name, std::string(result)};
  const std::array boxes{a.box, b.box, d};
  for (size_t i = 0; i < boxes.size(); ++i) {
    canvas.text(boxes[i].south().moved(0, 18), names[i], Font{17}.bold().centered());
    canvas.paragraph({boxes[i].center().x - 115, d.bottom() + 32}, 230, captions[i], kNote.centered());
  }
}

std::string step_caption(const NamedTile& t) {
  return fmt::format("shared memory, {}\nMMA {}: {} {}", to_string(t.tile.major), kShownStep,
                     t.tile.major == layout::Major::k ? "columns" : "rows",
                     index_range(t.plan.steps[kShownStep].first_k, t.plan.k_per_step));
}

constexpr Box kLeftOperand{32, 34, 208, 208};
constexpr const char* kAccumulatorCaption = "tensor memory, FP32";

/// Numbers a view's cells by address, and darkens them as it rises.
void draw_address_order(Canvas& canvas, const TileView& view, uint32_t cell_rows, const auto& address_of) {
  const NamedTile& t = view.tile;
  const uint32_t cell_bytes = cell_rows * t.plan.atom_cols * t.tile.element_bytes;
  for (uint32_t row = 0; row < view.rows; row += cell_rows) {
    for (uint32_t col = 0; col < view.cols; col += t.plan.atom_cols) {
      const Box cell = view.at({row, col, cell_rows, t.plan.atom_cols});
      const uint32_t address = address_of(row, col);
      canvas.fill(cell, t.color.tint(0.04 + 0.62 * address / t.tile.bytes()));
      canvas.label(cell, fmt::format("{}", address / cell_bytes), cell_rows == 1 ? kSmall : Font{16}.bold());
    }
  }
  grid(canvas, view.box, view.rows / cell_rows, view.atoms_across(), {kPaper, 1});
  grid(canvas, view.box, view.atoms_down(), view.atoms_across(), kThin);
}

void draw_field_table(Canvas& canvas, double top, uint64_t bits, std::span<const layout::BitField> fields) {
  Table table{{"field", "stored", "stands for", "meaning"}, "lRRl"};
  for (const layout::BitField& field : fields) {
    table.rows.push_back({std::string(field.name), fmt::format("{}", field.raw(bits)),
                          field.unit == 1 ? "" : fmt::format("× {} = {}", field.unit, field.get(bits)),
                          std::string(field.meaning)});
  }
  draw_table(canvas, {0, top}, table);
}

}  // namespace

Canvas k_slices() { return copies_figure(q_tile(), "Q and K are copied in slices, each one atom wide"); }

Canvas global_and_shared_order() {
  const NamedTile t("Q", kQ, {layout::Major::k, layout::Swizzle::none, 16, 32});
  Canvas canvas(
      "Global memory runs along rows; the K-major layout runs down slices",
      fmt::format("A small tile of {} × {} elements. A cell is {} bytes ({} elements), numbered in the order of "
                  "its address. The matrix is the same; only the order has changed.",
                  t.tile.rows, t.tile.cols, layout::kChunkBytes, t.plan.atom_cols),
      kFromLayoutModel);
  const TileView global(t, {40, 54, 330, 336});
  const TileView shared(t, global.box.moved(460, 0));
  draw_address_order(canvas, global, 1,
                     [&](uint32_t row, uint32_t col) { return (row * t.tile.cols + col) * t.tile.element_bytes; });
  draw_address_order(canvas, shared, 1, [&](uint32_t row, uint32_t col) { return t.address(row, col); });
  for (const auto& [view, name] : {std::pair{&global, "Global memory"}, {&shared, "Shared memory"}}) {
    canvas.text({view->box.center().x, 6}, name, kHeading.centered());
    view->draw_extents(canvas);
  }
  canvas.arrow({global.box.east().moved(16, 0), shared.box.west().moved(-46, 0)}, kBoldPen);
  canvas.text(global.box.east().moved(48, -16), "TMA", kBody.bold().centered());
  return canvas;
}

Canvas qk_micro_tiles() {
  const NamedTile q = q_tile();
  const NamedTile k = k_major_tile("K", kK);
  Canvas canvas(fmt::format("One MMA multiplies {} columns of Q by the same {} columns of K", q.plan.k_per_step,
                            k.plan.k_per_step),
                fmt::format("tcgen05.mma sums over {} bytes, so S = Q Kᵀ takes {} of them. K needs no transposing: a "
                            "K-major operand B is read as n rows of k.",
                            layout::kMmaKBytes, q.plan.steps.size()),
                kFromLayoutModel);
  draw_product(canvas, {q, kLeftOperand}, k, "S", kS, {step_caption(q), step_caption(k), kAccumulatorCaption});
  return canvas;
}

Canvas micro_step_loop() {
  const NamedTile q = q_tile();
  const NamedTile k = k_major_tile("K", kK);
  const uint32_t steps = q.plan.steps.size();
  Canvas canvas(
      fmt::format("The first MMA overwrites S, and the other {} add to it", steps - 1),
      "One thread issues them back to back, then one commit, which arrives at a barrier when all have finished.",
      kFromLayoutModel);
  const Box columns{64, 26, kWidth - 64, 70};
  for (const auto& [name, y] : {std::pair{"Q", 0}, {"K", 92}, {"S", 196}}) {
    canvas.text({44, columns.center().y + y}, name, Font{17}.bold().flush_right());
  }
  canvas.text({60, columns.y + 288}, "accumulate", kTick.flush_right());
  for (uint32_t i = 0; i < steps; ++i) {
    const Box q_box = box_around(columns.columns(i, 1, steps).center(), columns.h, columns.h);
    const Box s = q_box.moved(0, 196);
    canvas.text(q_box.north().moved(0, -16), fmt::format("MMA {}", i), Font{13}.bold().centered());
    draw_steps(canvas, {q, q_box}, i);
    canvas.text(q_box.south().moved(0, 11), "×", kBody.centered());
    draw_steps(canvas, {k, q_box.moved(0, 92)}, i);
    canvas.arrow({s.north().moved(0, -30), s.north().moved(0, -3)});
    block(canvas, s, kS.tint(1.0 * (i + 1) / steps),
          fmt::format("{}\nof {} terms", (i + 1) * q.plan.k_per_step, kTileSize), Font{11});
    if (i > 0) canvas.arrow({s.west().moved(-24, 0), s.west().moved(-3, 0)});
    canvas.text(s.south().moved(0, 22), i == 0 ? "false" : "true", (i == 0 ? kCode.bold() : kCode).centered());
  }
  return canvas;
}

Canvas k_atoms() {
  const NamedTile q = q_tile();
  const layout::TilePlan& plan = q.plan;
  Canvas canvas(fmt::format("An operand is built from atoms: {} rows of {} bytes, stored together", plan.atom_rows,
                            layout::kChunkBytes),
                "K-major, no swizzle. The order inside an atom is fixed by the hardware. Where the atoms lie is the "
                "kernel's choice, which it states in the descriptor.",
                kFromLayoutModel);
  const TileView tile(q, {0, 30, 256, 256});
  const TileView step(q, {340, 30, 96, 256}, kTileSize, plan.k_per_step);
  const Box atom{530, 30, 304, 256};
  const auto zoom = [&](const Box& from, const Box& to) {
    canvas.rule({from.right(), from.y}, {to.x, to.y}, kDashed);
    canvas.rule({from.right(), from.bottom()}, {to.x, to.bottom()}, kDashed);
    canvas.frame(from, kBoldPen);
  };
  canvas.fill(tile.box, kQ.pale());
  canvas.fill(tile.at(q.step(0)), kQ.light());
  tile.draw_atoms(canvas);
  canvas.fill(step.box, kQ.light());
  canvas.fill(step.atom(0, 0), kQ.medium());
  step.draw_atoms(canvas);
  canvas.frame(tile.at(q.step(0)), kBoldPen);
  canvas.arrow({tile.box.east().moved(12, 0), step.box.west().moved(-12, 0)});
  canvas.fill(atom, kQ.medium());
  zoom(step.atom(0, 0), atom);
  grid(canvas, atom, plan.atom_rows, plan.atom_cols, {kPaper, 1});
  for (uint32_t row = 0; row < plan.atom_rows; ++row) {
    for (uint32_t col = 0; col < plan.atom_cols; ++col) {
      canvas.label(atom.cell(row, col, plan.atom_rows, plan.atom_cols), fmt::format("{}", q.address(row, col)),
                   kSmallCode);
    }
  }
  const auto caption = [&](const Box& box, std::string_view name, const std::string& detail) {
    canvas.text(box.north().moved(0, -18), name, kHeading.centered());
    canvas.text(box.south().moved(0, 18), detail, kNote.centered());
  };
  caption(tile.box, "The tile", fmt::format("{} × {} atoms", tile.atoms_down(), tile.atoms_across()));
  caption(step.box, "One MMA's part", fmt::format("{} × {} atoms", step.atoms_down(), step.atoms_across()));
  caption(atom, "One atom", fmt::format("{} × {} elements, each with its byte offset", plan.atom_rows, plan.atom_cols));
  return canvas;
}

Canvas k_moving_base() {
  return moving_start_figure(q_tile(), "The loop over k moves only the start, two slices at a time");
}

Canvas k_strides() {
  return strides_figure(q_tile(), 0, "K-major: SBO leads down a slice, LBO across to the next slice");
}

Canvas smem_descriptor_bits() {
  const layout::SmemDescriptor descriptor = q_tile().plan.steps[1].descriptor;
  const uint64_t bits = layout::encode(descriptor);
  const auto fields = layout::smem_descriptor_fields(layout::DescriptorFormat::tcgen05);
  Canvas canvas(
      "A shared-memory descriptor is a pointer, two strides and a swizzle mode",
      fmt::format("Q's descriptor for MMA 1 of stage 1, with the tile at address 0: {:#018x}. Start lies in the "
                  "lowest bits, so adding bytes / {} to the word moves it.",
                  bits, layout::smem_field::kStart.unit),
      "Encoded by b200sim's layout model. Grey bits are reserved.");
  bit_fields(canvas, {0, 72, kWidth, 34}, bits, 64, fields);
  draw_field_table(canvas, 146, bits, fields);
  return canvas;
}

Canvas instruction_descriptor_bits() {
  namespace field = layout::instruction_field;
  const uint32_t qk = layout::encode(layout::InstructionDescriptor{.m = kTileSize, .n = kTileSize});
  const uint32_t pv =
      layout::encode(layout::InstructionDescriptor{.m = kTileSize, .n = kTileSize, .b_major = layout::Major::mn});
  Canvas canvas("The instruction descriptors of QK and PV differ in one bit",
                fmt::format("The word holds the shape, the types and the majors. PV's is drawn: {:#010x}. QK's is "
                            "{:#010x}, because K is K-major where V is MN-major.",
                            pv, qk),
                "Encoded by b200sim's layout model. Grey bits are reserved. With kind::f16, type 1 is BF16.");
  const Box word{0, 68, kWidth, 34};
  bit_fields(canvas, word, pv, 32, layout::instruction_descriptor_fields());
  canvas.frame(word.columns(31 - field::kBMajor.low, 1, 32), {kV, 4});
  draw_field_table(
      canvas, 142, pv,
      std::array{field::kDType, field::kAType, field::kBType, field::kAMajor, field::kBMajor, field::kN, field::kM});
  return canvas;
}

Canvas atom_order_of_p_and_v() {
  constexpr uint32_t kSize = 32;
  const NamedTile p("P", kP, {layout::Major::k, layout::Swizzle::none, kSize, kSize});
  const NamedTile v("V", kV, {layout::Major::mn, layout::Swizzle::none, kSize, kSize});
  Canvas canvas(
      "P's atoms run down and V's run across: both finish one k before the next",
      fmt::format("Small tiles of {0} × {0}, their atoms numbered in the order of their addresses. O = P V sums "
                  "over P's columns and V's rows. The outline is what MMA 0 reads.",
                  kSize),
      kFromLayoutModel);
  double x = 70;
  for (const NamedTile* t : {&p, &v}) {
    const TileView view(*t, {x, 54, 288, 288});
    draw_address_order(canvas, view, t->plan.atom_rows,
                       [&](uint32_t row, uint32_t col) { return t->address(row, col); });
    canvas.frame(view.at(t->step(0)), {kInk, 3});
    view.draw_extents(canvas);
    canvas.text({view.box.center().x, 6}, fmt::format("{}, {}", t->name, to_string(t->tile.major)),
                kHeading.centered());
    x += 430;
  }
  return canvas;
}

Canvas v_copies() {
  const NamedTile v = v_tile();
  return copies_figure(v, fmt::format("No box lands as a row of atoms, so V takes {} copies", v.plan.boxes.size()));
}

Canvas pv_micro_steps() {
  const NamedTile p = k_major_tile("P", kP);
  const NamedTile v = v_tile();
  Canvas canvas(fmt::format("One MMA multiplies {} columns of P by {} rows of V", p.plan.k_per_step, v.plan.k_per_step),
                "V is stored row by row, but the sum runs down its columns. MN-major tells the tensor core so, and V "
                "needs no transposing.",
                kFromLayoutModel);
  draw_product(canvas, {p, kLeftOperand}, v, "O", kO, {step_caption(p), step_caption(v), kAccumulatorCaption});
  return canvas;
}

Canvas v_moving_base() {
  return moving_start_figure(v_tile(), "For V the start moves down, two rows of atoms at a time");
}

Canvas v_strides() { return strides_figure(v_tile(), 0, "MN-major without swizzle: SBO leads across, LBO down"); }

Canvas pv_from_tmem() {
  const NamedTile p = k_major_tile("P", kP);
  const NamedTile v = v_tile();
  constexpr uint32_t kStepColumns = layout::kMmaKBytes / sizeof(uint32_t);
  Canvas canvas("PV now takes P by its tensor-memory address, with no descriptor",
                fmt::format("Two BF16 values share a column, so P is {} columns wide and each MMA moves on by {}. V is "
                            "read as before.",
                            p.plan.steps.size() * kStepColumns, kStepColumns),
                kFromLayoutModel);
  const Box packed = kLeftOperand.columns(0, 1, 2);
  block(canvas, kLeftOperand.columns(1, 1, 2), kWash, "the rest of S,\nnow dead", kNote);
  draw_product(canvas, {p, packed}, v, "O", kO,
               {fmt::format("tensor memory\nMMA {}: columns {}", kShownStep,
                            index_range(kShownStep * kStepColumns, kStepColumns)),
                step_caption(v), kAccumulatorCaption});
  return canvas;
}

}  // namespace b200sim::visualize
