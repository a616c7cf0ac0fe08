// b200attn: an ordinary CUDA program that verifies and times the library's kernels.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "kernels/cli/options.hpp"
#include "kernels/harness/inputs.hpp"
#include "kernels/harness/layouts.hpp"

namespace b200attn::cli {
namespace {

enum ExitCode { kPassed = 0, kFailed = 1, kRefused = 2 };

void add_choices(CLI::App& command, const std::string& flag, std::vector<std::string>& chosen, std::string help,
                 const std::vector<harness::Choice>& choices) {
  std::vector<std::string> names;
  for (const auto& [name, meaning] : choices) {
    names.push_back(name);
    help += fmt::format("\n  {:<15} {}", name, meaning);
  }
  command.add_option(flag, chosen, help)
      ->delimiter(',')
      ->check(CLI::IsMember(names).description(""))
      ->type_name("LIST");
}

void add_shared_options(CLI::App& command, Options& options) {
  const auto length = CLI::Range(1, 1 << 30).description("");
  const auto count = CLI::Range(1, 1 << 20).description("");
  command
      .add_option(
          "--kernel", options.kernels,
          "A stage's number, a range, a name, general or all. Default: all, or general if the ladder lacks an option")
      ->delimiter(',')
      ->type_name("LIST");
  command.add_option("--batch", options.batch, "Batch size")->check(count);
  command.add_option("--heads", options.heads, "Query heads")->check(count);
  command.add_option("--kv-heads", options.kv_heads, "KV heads. Default: --heads")->check(count);
  command.add_option("--seq", options.q_lens, "Q length")->delimiter(',')->check(length)->type_name("LIST");
  command.add_option("--seq-kv", options.kv_lens, "KV length. Default: --seq")
      ->delimiter(',')
      ->check(length)
      ->type_name("LIST");
  auto* top_left = command.add_flag_callback(
      "--causal", [&] { options.causal = B200ATTN_CAUSAL_TOP_LEFT; }, "Query i sees keys 0 to i");
  command
      .add_flag_callback(
          "--causal-bottom-right", [&] { options.causal = B200ATTN_CAUSAL_BOTTOM_RIGHT; },
          "The same, with the last query seeing the last key")
      ->excludes(top_left);
  command.add_option("--scale", options.scale, "Softmax scale. Default: 1/sqrt(head size)");
  command.add_option("--head-dim", options.head_dims, "Head size: 64 or 128. Default: 128")
      ->delimiter(',')
      ->check(CLI::IsMember({64, 128}).description(""))
      ->type_name("LIST");
  add_choices(command, "--dtype", options.dtypes, "Of Q, K, V and O. Default: bf16",
              {{"bf16", "bfloat16"}, {"f16", "IEEE half precision"}});
  add_choices(command, "--mask", options.masks, "Default: none", harness::mask_patterns());
  command.add_option("--mask-dtype", options.mask_dtypes, "bool, bf16, f16 or f32. Default: f32")
      ->delimiter(',')
      ->check(CLI::IsMember(kDtypeNames).description(""))
      ->type_name("LIST");
  command.add_flag("--lse", options.lse, "Also write, and check, each row's log-sum-exp");
  add_choices(command, "--layout", options.layouts, "Default: bhld", harness::layouts());

  std::vector<harness::Choice> patterns = harness::input_patterns();
  patterns.push_back({"all", "each of the above"});
  for (const auto& [name, help] : harness::extreme_input_patterns())
    patterns.push_back({name, help + " (general only)"});
  add_choices(command, "--input", options.inputs, "Default: normal", patterns);

  command.add_option("--seed", options.seed, "Seed of the inputs. Default: 0");
  command.add_option("--json", options.json_path, "Also write the results here")->type_name("FILE");
  command.footer("A LIST is separated by commas, and every combination is run.");
}

int run(int argc, char** argv) {
  CLI::App app("Verifies and times the attention kernels, on a GPU or under `b200sim run`.", "b200attn");
  app.require_subcommand(1);
  Options options;
  const auto repeats = CLI::Range(1, 100000).description("");

  CLI::App* verify_command = app.add_subcommand("verify", "Hold each kernel's output against a float64 reference");
  add_shared_options(*verify_command, options);
  verify_command->add_option("--repeat", options.repeats, "Runs, which must all give the same bits")->check(repeats);

  CLI::App* bench_command = app.add_subcommand("bench", "Verify, then time; by default at the published shapes");
  add_shared_options(*bench_command, options);
  bench_command->add_option("--repeat", options.repeats, "Timed runs. Default: 21; 1 if simulated")->check(repeats);
  bench_command->add_option("--warmup", options.warmups, "Runs before those. Default: 5; 0 if simulated")
      ->check(CLI::Range(0, 100000).description(""));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kRefused;
  }
  const bool passed = verify_command->parsed() ? verify(options) : bench(options);
  return passed ? kPassed : kFailed;
}

int complain(const char* message, ExitCode code) {
  fmt::print(stderr, "b200attn: {}\n", message);
  return code;
}

}  // namespace
}  // namespace b200attn::cli

int main(int argc, char** argv) {
  using namespace b200attn::cli;
  setvbuf(stdout, nullptr, _IOLBF, 0);  // keeps each row beside whatever a checker reports about its kernel
  try {
    return run(argc, argv);
  } catch (const b200attn::Error& error) {
    complain(error.what(), kFailed);
    if (error.status() == B200ATTN_UNSUPPORTED_DEVICE) {
      fmt::print(stderr, "To simulate a B200, put `b200sim run --` before this command.\n");
    }
    return error.status() == B200ATTN_CUDA_ERROR ? kFailed : kRefused;
  } catch (const std::bad_alloc&) {
    return complain("this shape does not fit in the host's memory", kRefused);
  } catch (const std::exception& error) {
    return complain(error.what(), kRefused);
  }
}
