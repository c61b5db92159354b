#include "advice/fixes.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "probes/gaudi/probe.hpp"
#include "probes/gaudi/rules.hpp"

namespace gpuready {
namespace {

std::vector<Device> devices_in(const GaudiFacts& facts, const Variables& variables) {
  std::vector<Device> devices;
  int index = 0;
  for (const auto& card : visible_gaudi_cards(facts, variables).value_or(std::vector<GaudiCard>{})) {
    const auto generation = after(card.type, "GAUDI");
    devices.push_back({.index = index++,
                       .name = generation.empty() ? "Gaudi" : formatted("Gaudi {}", generation),
                       .card = card.module.value_or(card.index),
                       .has_own_number = true,
                       .address = card.address});
  }
  return devices;
}

VendorView view(const Case& seen) {
  const auto facts = seen.node.find<GaudiFacts>();
  if (!facts) return {};
  return {.devices = devices_in(*facts, seen.launch().variables),
          .driver = facts->driver,
          .has_spoken = !facts->cards.empty()};
}

// Those that a matmul may take, which in a job are only its own.
std::vector<GaudiCard> granted_gaudi_cards(const GaudiFacts& facts, const Variables& variables, const Job& job) {
  auto cards =
      filtered(visible_gaudi_cards(facts, variables).value_or(std::vector<GaudiCard>{}), &GaudiCard::is_operational);
  // A scheduler's numbers count its device files, and need not be module ids. Where it has a cgroup, those are all that
  // open.
  const auto& granted = job.grant.own;
  const bool is_confined = std::ranges::any_of(facts.cards, [](const GaudiCard& card) { return card.file.error != 0; });
  if (!job.is_held_to_grant() || is_confined || (granted.empty() && variables.has("HABANA_VISIBLE_MODULES")))
    return cards;
  return filtered(cards, [&](const GaudiCard& card) { return contains(granted, card.index); });
}

std::optional<Probe> python_probe(const Case& seen, const std::string& python) {
  const auto cards =
      granted_gaudi_cards(seen.node.find<GaudiFacts>().value_or(GaudiFacts{}), seen.launch().variables, seen.job);
  if (cards.empty()) return std::nullopt;
  const auto collect = [=](const Request&, Reporter& reporter) { collect_gaudi_trials(python, cards, reporter); };
  return Probe{.name = GaudiFacts::name, .collect = collect, .starts_programs = true, .subject = python};
}

Finding judge_error(const Context& context, const Missing& error, const std::string& subject, const Trial* /*trial*/) {
  Finding finding{
      .code = "gpu-busy",
      .status = Status::fail,
      .subject = subject,
      .summary = subject + " could not be acquired; a Gaudi card takes one process at a time",
      .evidence = {error.detail.empty() ? formatted("Python ended with status {}.", error.code)
                                        : "Python said: " + error.detail},
      .fixes = node_fixes(
          context, "See who holds it with hl-smi. Software of another release than the driver fails in the same way.")};
  finding.cause = formatted("{} {} {}", error.call, error.code, error.detail);
  const auto said = lower(error.detail);
  if (said.contains("acquire") || said.contains("no device") || said.contains("busy")) return finding;
  finding.code = "gaudi-software-broken";
  finding.summary = formatted("habana_frameworks is installed, but {}",
                              error.call == "import" ? "does not import" : "failed in the matmul on " + subject);
  finding.subject = "torch";
  finding.harm = Harm::seen;
  finding.evidence.emplace_back("A script that catches this error would run on the CPU without a word.");
  finding.fixes = {advice("Install the Gaudi software of the driver's release again, or use its container image.")};
  return finding;
}

Fixes gaudi_software(const Subject& /*subject*/, const std::vector<GpuKind>& /*gpus*/) {
  return {advice(
      "Install the Gaudi software of the driver's release with habanalabs-installer.sh, or use its container image.")};
}

std::optional<Finding> judge_lacking_build(const Subject& subject) {
  if (subject.package.name != "torch") return std::nullopt;
  return about(subject, "gaudi-software-missing", Status::fail,
               subject.title() + " cannot use Gaudi: habana_frameworks is not installed", {}, fitting_build(subject));
}

}  // namespace

void add_gaudi(Plugins& plugins) {
  plugins.vendors.push_back(
      {.id = habana_id,
       .name = GaudiFacts::name,
       .title = "Gaudi",
       .noun = "HPU",
       .framework_device = "hpu",
       .backend = backend::hpu,
       .mask = "HABANA_VISIBLE_MODULES",
       .variables = "HABANA_VISIBLE_MODULES HABANA_VISIBLE_DEVICES HLS_MODULE_ID PT_HPU_LAZY_MODE",
       .owns = [](unsigned vendor, unsigned) { return vendor == 0x1da3; },
       .probe = [] { return Probe{GaudiFacts::name, collect_gaudi, has_gaudi}; },
       .view = view,
       .rules = judge_gaudi,
       .judge_error = judge_error,
       // Its kernels are compiled as the job runs.
       .fit = [](const Subject& subject,
                 const GpuKind&) { return judge_whole_files(subject, [](const DeviceCode&) { return Fit::no_code; }); },
       .is_preferred = true,
       .card_noun = "module",
       .monitor = "hl-smi -Q timestamp,index,utilization.aip,memory.used -f csv -l 5",
       .templates = "gaudi",
       .python_probe = python_probe,
       .judge_lacking_build = judge_lacking_build,
       .other_build = gaudi_software});
}

}  // namespace gpuready
