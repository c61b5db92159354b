// Every parser, with as much of what uses its result as is pure. FUZZ_TARGET names one.
#include <sys/mman.h>

#include "base/lists.hpp"
#include "binary/binary.hpp"
#include "binary/linkage.hpp"
#include "collect/records.hpp"
#include "facts/documents.hpp"
#include "judge/rules.hpp"
#include "model/records.hpp"
#include "probes/cuda/facts.hpp"
#include "probes/cuda/mask_model.hpp"
#include "probes/gaudi/facts.hpp"
#include "probes/level_zero/mask_model.hpp"
#include "probes/level_zero/selector_model.hpp"
#include "probes/rocm/mask_model.hpp"
#include "probes/slurm/model/directives.hpp"
#include "probes/slurm/model/hostlist.hpp"
#include "probes/slurm/model/job_signal.hpp"
#include "probes/slurm/model/survey_plan.hpp"
#include "probes/slurm/probe.hpp"
#include "probes/software/script/follower.hpp"
#include "probes/software/wheel.hpp"
#include "python/call.hpp"
#include "python/program.hpp"
#include "python/requirement.hpp"
#include "python/statements.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"
#include "render/text.hpp"
#include "shell/containers.hpp"

namespace gpuready {
namespace {

constexpr std::string_view some_cluster =
    "cpu*|up|7-00:00:00|1|idle|16|64000|(null)|cpu01|(null)\n"
    "gpu|up|1-00:00:00|2|idle|16|64000|gpu:A40:2(S:0-1),shard:8|gpu[01-02]|a40,ampere\n";

File file_with(std::string_view bytes) {
  Descriptor memory(memfd_create("input", 0));
  write_all(memory.number(), bytes);
  return {std::move(memory), {.kind = FileKind::regular, .size_bytes = bytes.size()}};
}

void judge_and_show(Case seen, const Question& question) {
  seen.question = question;
  sheet_text(check_sheet(seen, judge(seen), true), {});
}

Case with_software(Software software) {
  return {.launches = {{.software = SoftwareFacts{.targets = {std::move(software)}}}}};
}

void binary(std::string_view bytes) {
  Files files;
  const auto file = file_with(bytes);
  ByteReader reader(file);
  const auto inspected = read_binary(files, "/proc/nonexistent/input", reader);
  Package package{.name = "input", .role = Role::program, .files = {{"input", inspected.code}}};
  package.infer_backend(false);
  judge_and_show(with_software({.packages = {package}}),
                 {.gpus = {"9.0", "gfx90a", "max1550"}, .driver = Version(550)});
  const Linkage linkage(reader, Elf::read(reader));
  for (const auto& import : linkage.imports) static_cast<void>(linkage.exports.defines(import));
  static_cast<void>(linkage.exports.defines(Import::named("answer")));
}

void wheel(std::string_view bytes) {
  read_wheel("input-1.0-cp312-cp312-manylinux_2_28_x86_64.whl", file_with(bytes), std::nullopt);
}

void masks(std::string_view text) {
  const Strings uuids{"GPU-a0a0", "GPU-a1a1"};
  read_visible_devices(text, uuids);
  read_device_selector(text, 4);
  for (const auto hierarchy : {Hierarchy::FLAT, Hierarchy::COMPOSITE, Hierarchy::COMBINED}) {
    apply_affinity_mask(text, hierarchy, {2, 2, 1});
    meant_affinity_mask(text, hierarchy, {2, 2, 1});
  }
  Variables variables{{{"SLURM_JOB_ID", "1"}}};
  const auto values = split(text, '\n');
  const auto names = words(
      "ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES HABANA_VISIBLE_MODULES SLURM_JOB_GPUS "
      "SLURM_GPUS_ON_NODE HSA_OVERRIDE_GFX_VERSION");
  for (std::size_t index = 0; index < names.size() && !values.empty(); ++index)
    variables.values[std::string(names[index])] = values[index % values.size()];
  apply_rocm_masks(variables, uuids);
  Case seen{.job = job_of(variables), .node = {.host = HostFacts{}}, .launches = {{.variables = variables}}};
  seen.node.keep(CudaFacts{});
  seen.node.keep(GaudiFacts{.cards = {{.index = 0}, {.index = 1}}});
  judge_and_show(seen, {});
}

ScriptHeader header_of(std::string_view text) {
  return scheduler_of_script(text).read_directives(as_unix_text(text), {});
}

ScriptFacts script_with(std::string_view text) {
  return {.path = "/proc/nonexistent/job.sh", .requests = header_of(text).requests, .text = std::string(text)};
}

void slurm(std::string_view text) {
  const auto cluster = read_node_groups(text);
  plan_survey(cluster, {}, false);
  hostlist_has(text, "gpu01");
  judge_and_show({.cluster = cluster, .script = script_with("#!/bin/bash\n#SBATCH -p gpu --gres=gpu:2 -N2 -C a40\n")},
                 {});
  judge_and_show({.node = {.host = HostFacts{.name = "gpu01"}}, .cluster = cluster}, {});
}

// No module system is set up where this runs, so following a script starts no program.
void script(std::string_view text) {
  Files files;
  Reporter reporter(-1);
  auto facts = script_with(text);
  follow_script(files, as_unix_text(text), header_of(text), {}, reporter, facts);
  judge_and_show({.cluster = read_node_groups(some_cluster), .script = facts}, {});
}

void python(std::string_view text) {
  for (const auto& requirement : requirements_in(text))
    static_cast<void>(requirement.allows("1.2.3") == requirement.applies(Version(3, 12)));
  Files files;
  static_cast<void>(is_balanced(text));
  program_in(files, text, "/proc/nonexistent");
  Strings command;
  append(command, words(text));
  read_container_call(command);
  read_python_call(command);
}

void log(std::string_view text) {
  LogReader reader({"matmul-wrong", "jit-only"});
  reader.add(text.substr(0, text.size() / 2));
  reader.add(text.substr(text.size() / 2));
  Layout layout(false);
  write_findings(layout, judge_log(reader.finish(), "input", {}).findings, true);
}

void usage(std::string_view text) {
  if (const auto read = read_usage_log(text)) usage_text(*read, judge_usage(*read, "input"), {});
}

void snapshot(std::string_view text) {
  const auto document = parse_document(text);
  if (!document || !document->record || !document->findings) return;
  const Package package{.name = "torch", .role = Role::framework, .backend = backend::cuda, .cuda = Version(12, 4)};
  judge_and_show(with_software({.packages = {package}}), {.nodes = {document->record->node}});
  Comparison comparison({"a", "b"});
  comparison.add(0, *document);
  comparison.add(1, {.findings = std::vector<StatedFinding>{}, .record = Record{.variables = {{"PATH", "/bin"}}}});
  auto sheet = comparison_sheet(comparison, judge_comparison(comparison, comparison.differences(), {}));
  append(sheet.findings, mapped(*document->findings, finding_of));
  sheets_html({sheet});
  sheets_markdown({sheet});
  sheet_text(sheet, {});
}

void secrets(std::string_view text) {
  if (const auto signal = read_signal(text); signal && read_signal(signal->text())->text() != signal->text())
    std::abort();
  Case seen;
  Report report{.findings = {{.summary = std::string(text), .fixes = {command(std::string(text))}}}};
  mask_secrets(report);
  redact({.users = {"jo@example.edu"}, .hosts = {"n1"}, .homes = {"/home/jo"}}, seen, report);
}

void worker(std::string_view bytes) {
  std::string received(bytes);
  Case facts;
  WorkerProgress().take(received, facts, [](std::string_view) {});
}

}  // namespace
}  // namespace gpuready

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace gpuready;
  static const std::map<std::string, void (*)(std::string_view)> targets{
      {"elf", binary},        {"fatbin", binary}, {"bundle", binary},  {"wheel", wheel}, {"masks", masks},
      {"slurm", slurm},       {"script", script}, {"python", python},  {"log", log},     {"usage", usage},
      {"snapshot", snapshot}, {"worker", worker}, {"secrets", secrets}};
  static const auto target = targets.at(std::getenv("FUZZ_TARGET"));
  try {
    target({bytes, size});
  } catch (const Damaged&) {
    return 0;
  }
  return 0;
}
