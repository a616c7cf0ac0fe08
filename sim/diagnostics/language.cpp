#include "sim/diagnostics/language.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>

#include "sim/host/files.hpp"

namespace b200sim::diagnostics {
namespace {

/// Gluon comes first, since it is imported from Triton.
std::optional<Language> language_named_in(std::string_view text) {
  const auto has = [text](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (has("gluon")) return Language::gluon;
  if (has("cute") || has("cutlass")) return Language::cute_dsl;
  if (has("triton")) return Language::triton;
  return std::nullopt;
}

/// A term of the checks' advice. Empty where a language has no word of its own.
struct Term {
  std::string_view cuda, triton, gluon, cute_dsl;

  std::string_view in(Language language) const {
    if (language == Language::triton) return triton;
    return language == Language::gluon ? gluon : cute_dsl;
  }
};

constexpr std::string_view kMakeZeros = "make it with torch.zeros and not torch.empty";

/// A term comes before any that it contains.
constexpr auto kTerms = std::to_array<Term>({
    {"__syncthreads()", "tl.debug_barrier()", "gl.barrier()", "cute.arch.sync_threads()"},
    {"__syncwarp()", "tl.debug_barrier()", "gl.barrier()", "cute.arch.sync_warp()"},
    {"__threadfence_block()", "scope=\"cta\"", "scope=\"cta\"", "cute.arch.fence_acq_rel_cta()"},
    {"__threadfence()", "", "", "cute.arch.fence_acq_rel_gpu()"},
    {"st.release.gpu and ld.acquire.gpu", R"(tl.atomic_xchg(sem="release") and tl.atomic_add(flag, 0, sem="acquire"))",
     R"(gl.atomic_xchg(sem="release") and gl.atomic_add(flag, 0, sem="acquire"))", ""},
    {"griddepcontrol.wait (cudaGridDependencySynchronize)", "tl.extra.cuda.gdc_wait()", "gdc_wait()",
     "cute.arch.griddepcontrol_wait()"},
    {"fence.proxy.async ", "", "fence_async_shared() ", "cute.arch.fence_view_async_shared() "},
    {"cp.async.bulk.commit_group and cp.async.bulk.wait_group, without .read,", "",
     "tma.store_wait(0, read_only=False)", "cute.arch.cp_async_bulk_commit_group() and cp_async_bulk_wait_group(0)"},
    {"cp.async.bulk.commit_group and cp.async.bulk.wait_group 0", "", "tma.store_wait(0)",
     "cute.arch.cp_async_bulk_commit_group() and cp_async_bulk_wait_group(0)"},
    {"cp.async.bulk.commit_group and cp.async.bulk.wait_group.read", "", "tma.store_wait(0)",
     "cute.arch.cp_async_bulk_commit_group() and cp_async_bulk_wait_group(0, read=True)"},
    {"cp.async.bulk.commit_group and cp.async.bulk.wait_group", "", "tma.store_wait(0)",
     "cute.arch.cp_async_bulk_commit_group() and cp_async_bulk_wait_group(0)"},
    {"cp.async.commit_group and cp.async.wait_group", "", "async_copy.commit_group() and async_copy.wait_group()",
     "cute.arch.cp_async_commit_group() and cp_async_wait_group()"},
    {"let that same thread commit to an mbarrier, and wait on it first", "",
     "call tcgen05_commit(barrier) after it, and mbarrier.wait() on that barrier first",
     "let that same thread call tcgen05.commit(barrier), and wait on that barrier first"},
    {"wait on `", "", "call mbarrier.wait() on `", "call cute.arch.mbarrier_wait() on `"},
    {"wait on its mbarrier", "", "call mbarrier.wait() on its barrier",
     "call cute.arch.mbarrier_wait() on its barrier"},
    {"mbarrier.inval ", "", "mbarrier.invalidate() ", ""},
    {"tcgen05.wait::ld", "", "", "cute.arch.fence_view_async_tmem_load()"},
    {"tcgen05.wait::st", "", "", "cute.arch.fence_view_async_tmem_store()"},
    {"tcgen05.alloc", "", "allocate_tensor_memory()", "cute.arch.alloc_tmem()"},
    {"tcgen05.dealloc", "", "", "cute.arch.dealloc_tmem()"},
    {"enable-input-d", "", "use_acc", "tcgen05.Field.ACCUMULATE"},
    {"elect.sync", "", "", "cute.arch.elect_one()"},
    {"barrier.cluster.arrive and .wait", "", "cluster.barrier()", "cute.arch.cluster_arrive() and cluster_wait()"},
    {"wgmma.wait_group", "", "warpgroup_mma_wait", "warpgroup.wait_group"},
    {"clear it with cudaMemset first", kMakeZeros, kMakeZeros, kMakeZeros},
    {"size_t(row) * stride", "row.to(tl.int64) * stride", "row.to(gl.int64) * stride", "cutlass.Int64(row) * stride"},
    {"threadIdx.x / 128", "", "", "cute.arch.warp_idx() // 4"},
});

/// Advice for a script's host code, in the place of that about CUDA's calls.
std::string_view advice_for_script(Code code) {
  switch (code) {
    case Code::stream_race:
      return "put both on one stream, or make the later stream wait: in PyTorch, later.wait_stream(earlier)";
    case Code::host_race: return "wait for the stream first: in PyTorch, torch.cuda.synchronize()";
    case Code::escaped_capture: return "launch on the current stream: in PyTorch, torch.cuda.current_stream()";
    case Code::host_call_out_of_bounds: return "keep a reference to each tensor that a graph or a raw pointer uses";
    default: return {};
  }
}

/// Whether only a mistake of the language's compiler, or inline assembly, can lead to the finding.
bool is_compilers_work(const Finding& finding, Language language) {
  const Kind kind = info(finding.code).kind;
  if (language != Language::triton || finding.facts.contains("global_offset")) return false;
  const bool is_on_chip = finding.facts.contains("shared_offset") || finding.facts.contains("column");
  return kind == Kind::layout || kind == Kind::tmem || kind == Kind::barrier || (kind == Kind::race && is_on_chip) ||
         finding.code == Code::exit_in_flight;
}

void translate(std::string& advice, Language language) {
  for (const Term& term : kTerms) {
    const std::string_view word = term.in(language);
    for (size_t at = 0; !word.empty() && (at = advice.find(term.cuda, at)) != std::string::npos; at += word.size()) {
      advice.replace(at, term.cuda.size(), word);
    }
  }
}

struct Definition {
  std::string name;
  uint32_t line = 0;
};

/// The last `def` up to the frame's line.
Definition definition_of(const SourceFrame& frame) {
  std::istringstream source(host::read_file(frame.file).value_or(""));
  Definition found{frame.function};
  std::string line;
  for (uint32_t number = 1; number <= frame.line && std::getline(source, line); ++number) {
    line.erase(0, line.find_first_not_of(" \t"));
    if (line.starts_with("def ")) found = {line.substr(4, line.find('(') - 4), number};
  }
  return found;
}

/// Triton names every inlined function after the kernel, and has the kernel's `def` line call each partition of warps.
void correct_tritons_frames(Location& location) {
  std::vector<SourceFrame>& frames = location.frames;
  for (SourceFrame& frame : frames) {
    if (!frame.function.empty()) frame.function = definition_of(frame).name;
  }
  if (frames.size() > 1 && location.leading_frame == 0 && definition_of(frames[0]).line == frames[0].line)
    location.leading_frame = 1;
}

}  // namespace

Language language_of(const Location& location) {
  if (location.frames.empty() || !location.frames.front().file.ends_with(".py")) return Language::cuda;
  if (!location.has_threads) return Language::python;
  // The outermost frame is the kernel's own: a Gluon kernel may call functions that were written in Triton.
  const SourceFrame& frame = location.frames.front();
  std::istringstream source(host::read_file(frame.file).value_or(""));
  std::string imports;
  std::string decorator;
  std::string line;
  for (uint32_t number = 1; number <= frame.line && std::getline(source, line); ++number) {
    line.erase(0, line.find_first_not_of(" \t"));
    if (line.starts_with("import ") || line.starts_with("from ")) imports += line;
    if (line.starts_with('@')) decorator = line.substr(0, line.find('('));
  }
  return language_named_in(decorator).value_or(language_named_in(imports).value_or(Language::python));
}

void fit_to_language(Finding& finding) {
  const auto is_script = [](const Location& location) { return language_of(location) != Language::cuda; };
  if (const std::string_view advice = advice_for_script(finding.code); !advice.empty()) {
    if (std::ranges::any_of(finding.locations, is_script)) finding.advice = {std::string(advice)};
    return;
  }
  const auto in_kernel = std::ranges::find_if(finding.locations, &Location::has_threads);
  const Language language = in_kernel != finding.locations.end() ? language_of(*in_kernel) : Language::cuda;
  if (language == Language::cuda || language == Language::python) return;
  if (language != Language::cute_dsl) std::ranges::for_each(finding.locations, correct_tritons_frames);
  if (is_compilers_work(finding, language)) {
    finding.advice = {
        "Triton's compiler lays out shared and tensor memory and places the barriers, so unless the kernel has inline\n"
        "assembly, the cause is not in your source: try another num_stages or num_warps, or no warp_specialize"};
    return;
  }
  for (std::string& advice : finding.advice) translate(advice, language);
  if (finding.code == Code::out_of_bounds && finding.message.find("global memory") != std::string::npos) {
    finding.advice.emplace_back(
        language == Language::cute_dsl
            ? "predicate the tiles at the tensor's edge, with cute.elem_less(), and check its strides"
            : "mask the access at the tensor's edge, as in mask=offsets < n, and check the strides");
  }
}

}  // namespace b200sim::diagnostics
