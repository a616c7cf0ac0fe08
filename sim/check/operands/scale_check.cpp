#include "sim/check/operands/scale_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace b200sim::check::operands {
namespace {

constexpr uint32_t kDenseScaleSbo = 8 * kChunkBytes;
constexpr std::string_view kScaleFormula = "row % 32 * 16 + row / 32 * 4 + block";

/// A thread that loads four neighbouring factors one by one takes them for a row's. To copy an atom, it would load a
/// word.
bool is_copied_as_rows(std::span<const ByteOrigin> origins) {
  return origins[0].load_bytes == 1 && origins[0].thread == origins[3].thread && origins[0].thread != origins[4].thread;
}

/// Whether a byte of a column's cells holds more than padding, and would scale differently from `other`.
bool holds_other_factors(const ScaleAtom& atom, uint32_t column, uint32_t byte, std::optional<uint32_t> other) {
  for (uint32_t cell = 4 * column; cell < layout::kScaleAtomBytes; cell += kChunkBytes) {
    const uint8_t value = atom.values[cell + byte];
    if (value != 0 && value != 0xFF && (!other || value != atom.values[cell + *other])) return true;
  }
  return false;
}

std::string k_in_tensor(const LocatedOperand& located) {
  const int64_t per_byte = located.operand.is_packed ? 2 : 1;
  if (!located.from_tensor()) return fmt::format("the K at address {}", located.halves[0]);
  return fmt::format("K {}-{}", located.k[0] * per_byte, located.k[0] * per_byte + located.operand.k() - 1);
}

}  // namespace

ScaleCheck::ScaleCheck(machine::ClusterView& view, std::span<const Provenance> memories, PendingFindings& pending)
    : view_(view), memories_(memories), pending_(pending), atoms_(memories.size()) {}

std::shared_ptr<ScaleAtom> ScaleCheck::read_atom(const machine::TmemCopy& copy, uint32_t cta) const {
  auto atom = std::make_shared<ScaleAtom>();
  atom->copy = copy;
  atom->cta = cta;
  const std::span<const uint8_t> shared = view_.shared_memory(cta);
  for (uint32_t offset = 0; offset < layout::kScaleAtomBytes; offset += kChunkBytes) {
    const uint32_t address = atom->source_of(offset);
    if (address + kChunkBytes > shared.size()) continue;
    std::ranges::copy(shared.subspan(address, kChunkBytes), &atom->values[offset]);
    const ScaleOrigins::Chunk* chunk = origins_.find(machine::shared_address(cta, address));
    if (chunk == nullptr) continue;
    std::ranges::copy(chunk->bytes, &atom->origins[offset]);
    if (offset == 0) atom->writer = chunk->writer;
  }
  return atom;
}

void ScaleCheck::on_copy(const machine::TmemCopy& copy, Time now) {
  for (uint32_t cta = copy.first_cta; cta < copy.first_cta + copy.cta_group; ++cta) {
    on_overwrite(cta, copy.destination.column, copy.source.tmem_columns());
    if (copy.spread != machine::TmemCopy::Spread::all_warps) continue;
    const std::shared_ptr<ScaleAtom> atom = read_atom(copy, cta);
    atom->time = now;
    std::fill_n(&atoms_[cta][copy.destination.column], ScaleAtom::kColumns, atom);
  }
}

void ScaleCheck::on_overwrite(uint32_t cta, uint32_t first_column, uint32_t columns) {
  for (std::shared_ptr<ScaleAtom>& atom : std::span(atoms_[cta]).subspan(first_column, columns)) {
    if (atom.use_count() == 1) retire(*atom);
    atom.reset();
  }
}

void ScaleCheck::on_end() {
  for (uint32_t cta = 0; cta < atoms_.size(); ++cta) on_overwrite(cta, 0, layout::kTmemColumns);
}

void ScaleCheck::on_mma(const machine::Mma& mma, const MmaStep& step, Time accumulation) {
  const uint32_t bytes = mma.a.k() / mma.scale_block;
  for (uint32_t cta = mma.first_cta; cta < mma.first_cta + mma.cta_group; ++cta) {
    for (const uint32_t side : {0, 1}) {
      const machine::ScaleFactors& factors = side == 0 ? mma.a_scales : mma.b_scales;
      for (uint32_t index = 0; index < factors.columns; ++index) {
        ScaleAtom* atom = atoms_[cta][factors.first_column + index].get();
        if (atom == nullptr) continue;
        const uint32_t column = factors.first_column + index - atom->copy.destination.column;
        const uint32_t columns = std::min(factors.columns - index, ScaleAtom::kColumns - column);
        const OperandScales scales{mma, side, step.sides[side], *atom, column, columns};
        if ((index == 0 || column == 0) && atom->read_bytes[column] == 0) judge_order(scales);
        if (index == 0 && cta == mma.first_cta) judge_step(scales, accumulation, step.time);
        atom->read_bytes[column] |= ((1U << bytes) - 1) << factors.first_byte;
      }
    }
  }
}

void ScaleCheck::judge_order(const OperandScales& scales) {
  using enum ScaleOrder::Kind;
  const uint32_t rows = machine::kWarpSize * std::bit_floor(scales.columns);
  const std::span<const ByteOrigin> origins = std::span(scales.atom.origins).subspan(4 * scales.column);
  const ScaleOrder order(origins, rows);
  if (scales.atom.copy.source.descriptor.sbo != kDenseScaleSbo) judge_stride(scales, order, rows);
  const bool is_suspect = order.kind() == verbatim && rows == layout::kScaleAtomRows && is_copied_as_rows(origins);
  // Threads may well gather an atom from pieces. One copy that is not one run of bytes has met a matrix.
  const bool is_box_of_rows =
      order.kind() == scattered && origins[0].load_bytes == 0 && origins[4].global == origins[0].global + 4;
  if (scales.atom.has_finding || (order.kind() != misplaced && !is_suspect && !is_box_of_rows)) return;
  scales.atom.has_finding = true;

  // An operand whose rows are permuted needs its factors permuted too.
  const Level level = order.kind() == misplaced && scales.operand.is_plain() ? Level::error : Level::warning;
  machine::Finding finding = start_finding(
      scales, Code::wrong_scale_order, level,
      is_box_of_rows ? fmt::format("{}'s scale factors seem to be copied row by row, but the MMA needs them at {}",
                                   scales.name(), kScaleFormula)
                     : fmt::format("{}'s scale factors {} {}, but the MMA needs them at {}", scales.name(),
                                   is_suspect ? "seem to lie at" : "lie at", order.formula(), kScaleFormula));
  if (is_box_of_rows) {
    finding.notes.push_back(fmt::format(
        "the MMA's rows 0 and 1 get factors that are {} bytes apart in global memory, but rows 0 and 32 only 4",
        origins[layout::scale_atom_offset(1, 0)].global - origins[0].global));
  } else {
    add_first_misread(scales, order, rows, finding);
  }
  if (order.kind() != misplaced) finding.notes.emplace_back("this is right only if the host arranged them in advance");
  finding.advice = {fmt::format("{} each factor at {}; `b200sim layout --scales {}` shows the places",
                                is_box_of_rows ? "in each 512 bytes of global memory, put" : "store", kScaleFormula,
                                scales.mma.scale_block)};
  view_.report(std::move(finding));
}

void ScaleCheck::add_first_misread(const OperandScales& scales, const ScaleOrder& order, uint32_t rows,
                                   machine::Finding& finding) const {
  diagnostics::TensorElements fetched;
  const auto describe = [&](ScaleElement element) {
    const uint32_t address = scales.atom.source_of(4 * scales.column + order.offset_of(element));
    return fmt::format("row {}, block {}, at {}", element.row, element.block,
                       view_.shared_name(machine::shared_address(scales.atom.cta, address)));
  };
  bool is_first = true;
  for (uint32_t index = 0; index < rows * layout::kScaleAtomBlocks; ++index) {
    const ScaleElement wanted{index / layout::kScaleAtomBlocks, index % layout::kScaleAtomBlocks};
    const ScaleElement found = order.element_at(layout::scale_atom_offset(wanted.row, wanted.block));
    fetched.emplace_back(diagnostics::TensorElement{found.row, found.block});
    if (found == wanted || !std::exchange(is_first, false)) continue;
    const uint32_t block = scales.mma.scale_block * scales.operand.operand.k() / scales.mma.a.k();
    finding.notes.push_back(
        fmt::format("the first factor misread is that of {}[{} = {}, k = {}-{}]:\nwanted   {}\nfetched  {}",
                    scales.name(), scales.side == 0 ? 'm' : 'n', wanted.row, wanted.block * block,
                    (wanted.block + 1) * block - 1, describe(wanted), describe(found)));
  }
  finding.facts["fetched_scales"] = std::move(fetched);
}

/// Atoms may be interleaved, so another stride is wrong only if it leaves out bytes that nothing else reads.
void ScaleCheck::judge_stride(const OperandScales& scales, const ScaleOrder& order, uint32_t rows) {
  using enum ScaleOrder::Kind;
  ScaleAtom& atom = scales.atom;
  const layout::SmemDescriptor& given = atom.copy.source.descriptor;
  if (given.swizzle != layout::Swizzle::none || given.sbo == 0 || order.kind() == in_order || order.kind() == verbatim)
    return;
  const ChunkGrid read(atom.copy.source);
  uint32_t left_out = given.start;
  while (left_out < given.start + layout::kScaleAtomBytes && read.contains(left_out)) left_out += kChunkBytes;
  if (left_out == given.start + layout::kScaleAtomBytes || memories_[atom.cta].at(left_out).origin == Origin::unknown)
    return;

  machine::TmemCopy repaired = atom.copy;
  repaired.source.descriptor.sbo = kDenseScaleSbo;
  const std::shared_ptr<ScaleAtom> dense = read_atom(repaired, atom.cta);
  const ScaleOrder::Kind if_dense = ScaleOrder(std::span(dense->origins).subspan(4 * scales.column), rows).kind();
  atom.has_finding = true;
  machine::Finding finding = start_finding(
      scales, Code::wrong_sbo, if_dense == in_order || if_dense == verbatim ? Level::error : Level::warning,
      fmt::format("the SBO of the copy of {}'s scale factors is {} bytes, but their tile needs {}", scales.name(),
                  given.sbo, kDenseScaleSbo));
  const auto place = [&](uint32_t address) { return view_.shared_name(machine::shared_address(atom.cta, address)); };
  finding.notes.push_back(fmt::format("the first factors misread are those of row 8:\nwanted   at {}\nfetched  at {}",
                                      place(given.start + kDenseScaleSbo), place(given.start + given.sbo)));
  finding.advice = {
      "set SBO to 128 bytes (field value 8): the copy takes 16 bytes for each lane, in groups of 8 lanes"};
  pending_.add({std::move(finding), UnreadPart{left_out}, atom.cta, atom.copy.site.op, atom.time});
}

void ScaleCheck::judge_step(const OperandScales& scales, Time accumulation, Time now) {
  const LocatedOperand& operand = scales.operand;
  const uint32_t byte = scales.first_byte();
  auto& uses = scales.atom.uses[scales.column];
  // Going through a cell's factors a second time is a reuse, and not a wrong order.
  const bool is_reused = uses[byte].accumulation == accumulation;
  for (uint32_t other = 0; other < uses.size() && !scales.atom.has_finding; ++other) {
    const ScaleAtom::Use& earlier = uses[other];
    if (earlier.accumulation != accumulation) continue;
    const bool knows_k = earlier.side == scales.side && operand.same_mn(earlier.operand);
    const int64_t moved = operand.k[0] - earlier.operand.k[0];
    const auto pairs = [&](machine::Finding& finding) {
      finding.notes.push_back(
          fmt::format("this MMA gives scale ID {} to {} of {}\nan earlier one gave scale ID {} to {}", byte,
                      k_in_tensor(operand), scales.name(), other, k_in_tensor(earlier.operand)));
    };
    if (knows_k && !is_reused && moved * (int64_t{byte} - other) < 0) {
      scales.atom.has_finding = true;
      machine::Finding finding = start_finding(scales, Code::wrong_scale_step, Level::error,
                                               fmt::format("{}'s scale ID runs against its K", scales.name()));
      pairs(finding);
      finding.advice = {"a cell's four factors are in the order of K, so the scale ID must rise with it"};
      view_.report(std::move(finding));
    }
    const bool is_shared = earlier.side != scales.side && !operand.same_mn(earlier.operand);
    const bool has_moved = knows_k ? moved != 0 : operand.halves != earlier.operand.halves;
    std::optional<Reuse>& reuse = reuses_[scales.side];
    if (other != byte || !(is_shared || has_moved)) continue;
    // Kernels with one factor for several MMAs come here all the time, so the words are made once.
    if (!reuse || reuse->finding.facts["scale_id"] != diagnostics::Fact(uint64_t{byte}) ||
        reuse->atom != &scales.atom) {
      reuse =
          Reuse{start_finding(scales, Code::wrong_scale_step, Level::warning,
                              is_shared ? "A and B take the same scale factors"
                                        : fmt::format("{} moves along K but keeps its scale factors", scales.name()))};
      if (!is_shared) pairs(reuse->finding);
    }
    reuse->time = now;
    reuse->atom = &scales.atom;
    reuse->column = scales.column;
    reuse->byte = byte;
  }
  uses[byte] = {accumulation, scales.side, operand};
}

void ScaleCheck::retire(const ScaleAtom& atom) {
  const bool is_unread = std::ranges::count(atom.read_bytes, 0) == ScaleAtom::kColumns;
  for (std::optional<Reuse>& reuse : reuses_) {
    if (!reuse || reuse->time < atom.time) continue;
    const bool is_own = reuse->atom == &atom;
    if (is_own) reuse->atom = nullptr;
    uint32_t byte = 0;
    const auto is_left_out = [&] {
      if (!is_own) return is_unread && holds_other_factors(atom, 0, byte, std::nullopt);
      return (atom.read_bytes[reuse->column] >> byte & 1) == 0 &&
             holds_other_factors(atom, reuse->column, byte, reuse->byte);
    };
    while (byte < layout::kScaleAtomBlocks && !is_left_out()) ++byte;
    if (byte == layout::kScaleAtomBlocks) continue;
    machine::Finding finding = std::move(reuse->finding);
    reuse.reset();
    const uint32_t first = atom.copy.destination.column;
    if (is_own) {
      finding.message += fmt::format(", and no MMA reads those of scale ID {}", byte);
      finding.advice = {
          "advance the scale ID with each step along K: bits 29-30 of the instruction descriptor for A, "
          "and bits 4-5 for B"};
    } else {
      finding.message += fmt::format(", and no MMA reads those in TMEM columns {}-{}", first, first + 3);
      finding.locations.push_back(view_.locate(atom.copy.site, "these are never read"));
      finding.advice = {
          "check the MMA's two scale addresses: each must move on by 4 columns for every 128 rows, once "
          "its four scale IDs are used up"};
    }
    view_.report(std::move(finding));
  }
}

machine::Finding ScaleCheck::start_finding(const OperandScales& scales, Code code, Level level,
                                           std::string message) const {
  const ScaleAtom& atom = scales.atom;
  const uint32_t first = atom.copy.destination.column + scales.column;
  machine::Finding finding{
      .code = code,
      .level = level,
      .message = std::move(message),
      .locations = {view_.locate(scales.mma.site, fmt::format("this MMA scales {}", scales.name())),
                    view_.locate(atom.copy.site, "copied to tensor memory here")},
      .notes = {fmt::format("{}'s scale factors are in TMEM columns {}-{}, from {}: {}, one for {} elements",
                            scales.name(), first, first + scales.columns - 1,
                            view_.shared_name(machine::shared_address(atom.cta, atom.source_of(0))),
                            to_string(scales.mma.instruction.scale_type), scales.mma.scale_block)},
      .facts = {{"operand", std::string(1, scales.name())}, {"tmem_column", first}, {"scale_id", scales.first_byte()}}};
  if (atom.writer && code == Code::wrong_scale_order) {
    finding.locations.push_back(
        view_.locate(*atom.writer, atom.origins[0].load_bytes == 0 ? "copied to shared memory here" : "stored here"));
  }
  return finding;
}

}  // namespace b200sim::check::operands
