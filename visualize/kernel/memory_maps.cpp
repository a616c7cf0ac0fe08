#include "visualize/kernel/memory_maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "visualize/kernel/timeline.hpp"
#include "visualize/tiles/tile_view.hpp"

namespace b200sim::visualize {
namespace {

/// The things that use one range of memory, in order of first use.
using Tenants = std::map<Extent, std::vector<Tag>>;

/// Overlapping ranges of one tenant become one. A tenant without a name joins whichever it overlaps.
void add_tenant(Tenants& tenants, Extent place, Tag tag) {
  std::erase_if(tenants, [&](const auto& entry) {
    const auto& [other, tags] = entry;
    if (!other.overlaps(place) || tags.size() > 1 || (tags[0].name != tag.name && !tag.name.empty())) return false;
    place = {std::min(place.begin, other.begin), std::max(place.end, other.end)};
    tag = tags[0];
    return true;
  });
  std::vector<Tag>& tags = tenants[place];
  if (std::ranges::count(tags, tag.name, &Tag::name) == 0) tags.push_back(tag);
}

/// One row of the map; ranges that overlap go on a further line. Returns the bottom.
double draw_tenants(Canvas& canvas, const Plot& plot, double top, std::string_view name, const Tenants& tenants) {
  constexpr double kHeight = 38;
  constexpr size_t kMostLines = 4;
  if (tenants.empty()) return top;
  canvas.text({plot.box.x - 10, top + kHeight / 2}, name, Font{13}.flush_right());
  std::vector<uint32_t> line_ends;
  for (const auto& [place, tags] : tenants) {
    size_t line = 0;
    while (line < std::min(line_ends.size(), kMostLines - 1) && line_ends[line] > place.begin) ++line;
    if (line == line_ends.size()) {
      line_ends.push_back(0);
      canvas.fill({plot.box.x, top + line * kHeight, plot.box.w, kHeight}, kWash);
    }
    line_ends[line] = place.end;
    const Box box{plot.x(place.begin), top + line * kHeight, std::max(1.0, plot.x(place.end) - plot.x(place.begin)),
                  kHeight};
    std::string names;
    for (size_t i = 0; i < tags.size(); ++i) {
      canvas.fill(box.rows(i, 1, tags.size()), tags[i].color.light());
      names += (i == 0 ? "" : " or ") + printable(tags[i].name);
    }
    canvas.frame(box);
    if (box.w > 30) canvas.label_if_it_fits(box, elide(names, box.w - 6, Font{13}.bold()), Font{13}.bold());
  }
  return top + line_ends.size() * kHeight + 8;
}

/// The operands that differ only in where they start.
struct OperandKind {
  const Product* product;
  bool is_a;
  std::vector<std::string> names = {};

  const trace::MmaOperand& of(const trace::Mma& mma) const { return is_a ? mma.a : mma.b; }
  layout::Major major() const {
    return is_a ? product->first().instruction.a_major : product->first().instruction.b_major;
  }
  layout::ElementType type() const {
    return is_a ? product->first().instruction.a_type : product->first().instruction.b_type;
  }
  auto key() const {
    const trace::MmaOperand& operand = of(product->first());
    const layout::SmemDescriptor& d = operand.descriptor;
    return std::tuple(is_a, major(), type(), operand.rows, d.lbo, d.sbo, d.swizzle,
                      (is_a ? product->a : product->b).tag.color);
  }
};

/// "8 MMAs, start +32 × 3, +16288, +32 × 3"
std::string start_moves(const OperandKind& kind) {
  std::vector<int64_t> moves;
  const auto& mmas = kind.product->mmas;
  for (size_t i = 1; i < mmas.size(); ++i) {
    moves.push_back(int64_t{kind.of(*mmas[i]).descriptor.start} - kind.of(*mmas[i - 1]).descriptor.start);
  }
  if (moves.empty()) return "one MMA";
  if (std::ranges::count(moves, moves.front()) == std::ssize(moves))
    return fmt::format("{} MMAs, start {:+} each", mmas.size(), moves.front());
  std::string list = fmt::format("{} MMAs, start", mmas.size());
  for (size_t first = 0, end = 1; first < moves.size(); first = end++) {
    while (end < moves.size() && moves[end] == moves[first]) ++end;
    list += fmt::format("{} {:+}{}", first == 0 ? "" : ",", moves[first],
                        end - first > 1 ? fmt::format(" × {}", end - first) : "");
  }
  return list;
}

void draw_operand_kind(Canvas& canvas, const Box& row, const OperandKind& kind) {
  const trace::Mma& mma = kind.product->first();
  const trace::MmaOperand& operand = kind.of(mma);
  const layout::SmemDescriptor& d = operand.descriptor;
  const Color color = (kind.is_a ? kind.product->a : kind.product->b).tag.color;
  const bool k_major = kind.major() == layout::Major::k;
  const uint32_t size = layout::element_bytes(kind.type());
  const uint32_t steps = kind.product->mmas.size();
  const uint32_t k = steps * layout::kMmaKBytes / size;
  const uint32_t rows = k_major ? operand.rows : k;
  const uint32_t cols = k_major ? k : operand.rows;
  const uint32_t atom_cols = layout::span_bytes(d.swizzle) / size;

  const Box tile{row.x, row.y, row.h, row.h};
  canvas.fill(tile, color.pale());
  canvas.fill(k_major ? tile.columns(0, 1, steps) : tile.rows(0, 1, steps), color.medium());
  grid(canvas, tile, std::clamp(rows / layout::atom_rows(d.swizzle), 1U, 32U), std::clamp(cols / atom_cols, 1U, 32U));

  std::string names;
  for (const std::string& name : kind.names) names += (names.empty() ? "" : ", ") + name;
  const auto stride = [](uint32_t bytes, bool used) { return fmt::format("{}{}", bytes, used ? "" : " (ignored)"); };
  const bool nameable = d.swizzle <= (mma.family == layout::DescriptorFormat::wgmma ? layout::Swizzle::b128
                                                                                    : layout::Swizzle::b128_atom32);
  const std::array<std::pair<std::string, Font>, 6> lines{{
      {fmt::format("{}, as operand {}", names, kind.is_a ? 'A' : 'B'), kBody.bold()},
      {fmt::format("{} × {} {}, {}, {}", rows, cols, to_string(kind.type()), to_string(kind.major()),
                   swizzle_phrase(d.swizzle)),
       kSmall},
      {fmt::format("atoms of {} × {}", layout::atom_rows(d.swizzle), atom_cols), kSmall},
      {start_moves(kind), kSmall},
      {fmt::format("start {}, LBO {}, SBO {}", d.start,
                   stride(d.lbo, layout::uses_lbo(d.swizzle, kind.major(), size, operand.rows)),
                   stride(d.sbo, layout::uses_sbo(d.swizzle, kind.major(), size, operand.rows))),
       kSmall},
      {nameable ? fmt::format("{:#018x}", layout::encode(d, mma.family)) : "", kSmallCode.in(kMuted)},
  }};
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto& [line, font] = lines[i];
    canvas.text({tile.right() + 12, row.rows(i, 1, lines.size()).center().y}, elide(line, row.w - tile.w - 16, font),
                font);
  }
}

}  // namespace

Canvas smem_map_figure(const Activity& activity, std::string title) {
  Tenants declared;
  Tenants filled;
  Tenants stored;
  Tenants read;
  std::vector<OperandKind> kinds;
  for (const trace::SharedVariable& variable : activity.launch.shared_variables) {
    if (variable.bytes > 0) add_tenant(declared, {variable.offset, variable.offset + variable.bytes}, {variable.name});
  }
  for (const Fill& fill : activity.fills) {
    add_tenant(fill.copies.empty() ? stored : filled, fill.bytes, fill.tag);
  }
  for (const trace::SharedAccess& access : activity.launch.shared_accesses) {
    if (!access.is_store || access.first.cta != activity.cta) continue;
    add_tenant(stored, {access.offset, access.offset + access.bytes}, {"", kMuted});
  }
  for (const Product& product : activity.products) {
    for (const bool is_a : {true, false}) {
      const OperandKind kind{&product, is_a};
      if (kind.of(product.first()).home != trace::MmaOperand::Home::shared) continue;
      const Operand& operand = is_a ? product.a : product.b;
      add_tenant(read, operand.place, operand.tag);
      const auto same = std::ranges::find(kinds, kind.key(), &OperandKind::key);
      std::vector<std::string>& names = (same != kinds.end() ? *same : kinds.emplace_back(kind)).names;
      if (std::ranges::count(names, operand.tag.name) == 0) names.push_back(operand.tag.name);
    }
  }
  uint32_t end = 1024;
  for (const Tenants* tenants : {&declared, &filled, &stored, &read}) {
    for (const auto& tenant : *tenants) end = std::max(end, tenant.first.end);
  }

  Canvas canvas(std::move(title),
                kinds.empty() ? "No MMA reads shared memory in this trace."
                              : "Under the map, each kind of operand with its atoms and its first descriptor, in "
                                "bytes. The darker part is one MMA's.",
                trace_footer(activity.launch, false));
  Plot plot{{116, 0, kWidth - 116, 0}, {0, 1.0 * end}};
  plot.box.y = draw_tenants(canvas, plot, plot.box.y, "declared", declared);
  plot.box.y = draw_tenants(canvas, plot, plot.box.y, "filled by TMA", filled);
  plot.box.y = draw_tenants(canvas, plot, plot.box.y, "stored by threads", stored);
  plot.box.y = draw_tenants(canvas, plot, plot.box.y, "read by MMAs", read);
  double top = x_axis(canvas, {plot.box, {0, end / 1024.0}}, "shared address, in KiB") + 10;
  std::string small;
  for (const auto& [place, tags] : declared) {
    if (place.size() * 20 < end)
      small += fmt::format("{} {} at {}", small.empty() ? "Also declared:" : ",", printable(tags[0].name), place.begin);
  }
  top = canvas.paragraph({0, top}, kWidth, small, kTick) + 14;
  constexpr size_t kMostKinds = 12;
  for (size_t i = 0; i < std::min(kinds.size(), kMostKinds); ++i) {
    const size_t row = i / 2;
    draw_operand_kind(canvas, {i % 2 * kWidth / 2, top + row * 124.0, kWidth / 2, 104}, kinds[i]);
  }
  if (kinds.size() > kMostKinds)
    canvas.text({0, canvas.bottom() + 20}, fmt::format("… and {} more", kinds.size() - kMostKinds), kNote);
  return canvas;
}

std::vector<Lane> buffer_lanes(const Activity& activity) {
  std::map<Extent, Lane> buffers;
  for (const Fill& fill : activity.fills) {
    Lane& lane = buffers[fill.bytes];
    lane.name = fmt::format("at {}", byte_count(fill.bytes.begin));
    lane.spans.push_back(
        {fill.written, fill.tag.color.light(),
         fmt::format("{} {}\t{}", fill.copies.empty() ? "write" : "load", fill.tag.full_name(), fill.tag.label())});
    double since = fill.written.high;
    for (const size_t reader : fill.readers) {
      const Product& product = activity.products[reader];
      lane.spans.push_back({{since, product.time.low}, fill.tag.color.pale()});
      lane.spans.push_back({product.time, fill.tag.color.tint(0.8), product.tag.name});
      since = product.time.high;
    }
  }
  std::vector<Lane> lanes;
  lanes.reserve(buffers.size());
  for (auto& buffer : buffers) lanes.push_back(std::move(buffer.second));
  return lanes;
}

Canvas tmem_history_figure(const Activity& activity, Range window, std::string title) {
  const trace::Launch& launch = activity.launch;
  uint32_t columns = 32;
  for (const trace::TmemAllocation& allocation : launch.tmem_allocations) {
    if (allocation.allocate.cta == activity.cta)
      columns = std::max(columns, allocation.first_column + allocation.columns);
  }
  Canvas canvas(std::move(title),
                launch.tmem_allocations.empty()
                    ? "This kernel allocates no tensor memory."
                    : "A pale area keeps what was last written there, and a strong one is being written. "
                      "Threads' loads and stores are those on the first 32 lanes.",
                trace_footer(launch, true));
  if (launch.tmem_allocations.empty()) return canvas;
  // Column 0 is at the top.
  const Plot plot{{56, 0, kWidth - 56, 384}, window, {1.0 * columns, 0}};
  const auto area = [&](Range time, Extent place) {
    const double left = plot.x(std::max(time.low, window.low));
    const double width = plot.x(std::min(time.high, window.high)) - left;
    const double top = plot.y(std::min(place.begin, columns));
    return Box{left, top, width < 0 ? 0 : std::max(width, 1.0), plot.y(std::min(place.end, columns)) - top};
  };

  struct Write {
    Range time;
    Extent place;
    Tag tag;
  };
  std::vector<Write> writes;
  writes.reserve(activity.products.size());
  std::set<std::tuple<int, double, double, double>> loads;  // to the pixel, so that long traces stay small
  for (const Product& product : activity.products) writes.push_back({product.time, product.columns, product.result});
  for (const trace::TmemAccess& access : launch.tmem_accesses) {
    if (access.issue.cta != activity.cta || access.first_lane != 0) continue;
    const Range time = clocks(access.issue.time, access.end);
    const Extent place{access.first_column, access.first_column + access.columns};
    if (access.is_store) {
      writes.push_back({time, place, activity.stored_by(access)});
    } else if (const Box box = area(time, place); box.w > 0) {
      loads.emplace(static_cast<int>(box.x), box.y, std::ceil(box.w), box.h);
    }
  }
  std::ranges::stable_sort(writes, {}, [](const Write& write) { return write.time.low; });

  double freed = 0;
  for (const trace::TmemAllocation& allocation : launch.tmem_allocations) {
    if (allocation.allocate.cta != activity.cta) continue;
    const double until = allocation.freed > allocation.allocate.time ? allocation.freed : window.high;
    canvas.fill(area({1.0 * allocation.allocate.time, until},
                     {allocation.first_column, allocation.first_column + allocation.columns}),
                kWash);
    freed = std::max(freed, until);
  }
  // Later writes paint over earlier ones, as they do in the memory.
  std::vector<Color> holds(columns, kWash);
  std::map<Color, std::string> names;
  for (const Write& write : writes) {
    const Extent place{std::min(write.place.begin, columns), std::min(write.place.end, columns)};
    const auto kept = std::span(holds).subspan(place.begin, place.size());
    if (write.time.low > window.high || std::ranges::count(kept, write.tag.color) == std::ssize(kept)) continue;
    std::ranges::fill(kept, write.tag.color);
    canvas.fill(area({write.time.low, freed}, place), write.tag.color.tint(0.24));
  }
  for (const Write& write : writes) {
    if (const Box box = area(write.time, write.place); box.w > 0) canvas.fill(box, write.tag.color.tint(0.8));
    std::string& name = names[write.tag.color];
    if (name.find(write.tag.name) == std::string::npos) name += (name.empty() ? "" : ", ") + write.tag.name;
  }
  for (const auto& [x, y, w, h] : loads) canvas.fill({1.0 * x, y, w, h}, kMuted);
  std::set<std::string> labelled;
  for (const Product& product : activity.products) {
    const Box box = area(product.time, product.columns);
    if (box.w == 0) continue;
    const std::string& name = product.tag.full_name();
    if (!labelled.contains(name) && canvas.label_if_it_fits(box, name, kSmall.bold())) labelled.insert(name);
    if (product.first().a.home != trace::MmaOperand::Home::tmem) continue;
    canvas.frame(area(product.time, product.a.place), {kInk, 1.2, true});
    canvas.label_if_it_fits(area(product.time, product.a.place), product.a.tag.name, kSmall.bold());
  }

  canvas.frame(plot.box);
  std::vector<double> ticks;
  for (uint32_t column = 0; column <= columns; column += std::max(32U, columns / 8)) ticks.push_back(column);
  y_axis(canvas, plot, "tensor-memory column", ticks, false);
  std::vector<LegendEntry> key;
  key.reserve(names.size() + 2);
  for (const auto& [color, name] : names) key.push_back({color.tint(0.8), name});
  key.push_back({kMuted, "loaded by threads"});
  key.push_back({kInk, "read by an MMA", LegendEntry::Mark::dashed_line});
  legend(canvas, {plot.box.x, x_axis(canvas, plot, kTimeAxis) + 8}, key, plot.box.w);
  return canvas;
}

}  // namespace b200sim::visualize
