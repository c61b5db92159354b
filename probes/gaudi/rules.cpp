// Gaudi: the cards' state, the variables that choose among them, and the software that goes with the driver.
#include "probes/gaudi/rules.hpp"

#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"

namespace gpuready {
namespace {

constexpr const char* modules_name = "HABANA_VISIBLE_MODULES";

std::string modules_text(const std::vector<GaudiCard>& cards) {
  auto modules = mapped(cards, [](const GaudiCard& card) { return card.module.value_or(card.index); });
  std::ranges::sort(modules);
  return join(mapped(modules, [](int module) { return std::to_string(module); }), ",");
}

std::optional<Finding> judge_modules(const Context& context, const GaudiFacts& facts) {
  const auto& variables = context.variables();
  const auto visible = visible_gaudi_cards(facts, variables);
  const auto usable =
      filtered(facts.cards, [](const GaudiCard& card) { return card.file.error == 0 && card.is_operational(); });
  Finding finding{
      .code = "no-visible-device",
      .status = Status::fail,
      .subject = modules_name,
      .fixes = {usable.empty() || context.job.exists()
                    ? advice("List the module ids of this job's cards, with commas between; `gpuready map` shows them.")
                    : command(formatted("export {}={}", modules_name, modules_text(usable)))}};
  if (!usable.empty())
    finding.evidence = {
        formatted("The modules that this process can use are {}. They need not be the N of /dev/accel/accelN.",
                  modules_text(usable))};
  if (!visible) {
    finding.summary = formatted("{} is not a list of one to eight module ids, so PyTorch would stop",
                                assignment(context, modules_name));
    return finding;
  }
  if (facts.cards.empty() || usable.empty()) return std::nullopt;
  if (variables.has(modules_name) && visible->size() < split(variables[modules_name], ',').size()) {
    finding.summary =
        formatted("{} names a module twice, or one that this process does not have", assignment(context, modules_name));
    if (!visible->empty())
      std::tie(finding.code, finding.status) = std::pair(Code("visible-devices-misread"), Status::warn);
    return finding;
  }
  if (variables.has("HLS_MODULE_ID") && !contains(split(modules_text(*visible), ','), variables["HLS_MODULE_ID"])) {
    finding.subject = "HLS_MODULE_ID";
    finding.summary = formatted("{} is none of the visible modules", assignment(context, "HLS_MODULE_ID"));
    finding.fixes = {command("unset HLS_MODULE_ID")};
    return finding;
  }
  const auto for_containers = variables["HABANA_VISIBLE_DEVICES"];
  if (variables.has(modules_name) || for_containers.empty() || for_containers == "all" ||
      split(for_containers, ',').size() >= visible->size())
    return std::nullopt;
  const auto meant = filtered(
      usable, [&](const GaudiCard& card) { return contains(split(for_containers, ','), std::to_string(card.index)); });
  return Finding{
      .code = "visible-devices-misread",
      .status = Status::warn,
      .subject = "HABANA_VISIBLE_DEVICES",
      .summary = formatted("{} restricts nothing here: only the container runtime reads it",
                           assignment(context, "HABANA_VISIBLE_DEVICES")),
      .fixes = {command(formatted("export {}={}", modules_name, modules_text(meant.empty() ? usable : meant)))}};
}

void judge_cards(const Context& context, const GaudiFacts& facts, Findings& findings) {
  if (!contains(facts.cards, 0, [](const GaudiCard& card) { return card.file.error; })) {
    if (!context.job.lacks_gpus()) add_if_any(findings, finding_for_closed_device(context, facts.cards.front().file));
    return;
  }
  const auto visible = visible_gaudi_cards(facts, context.variables()).value_or(std::vector<GaudiCard>{});
  for (const auto& card : visible) {
    if (card.is_operational() || card.status.empty()) continue;
    const bool is_passing = lower(card.status).starts_with("in ");
    findings.push_back({.code = is_passing ? Code("gpu-busy") : Code("gpu-fault"),
                        .status = is_passing ? Status::warn : Status::fail,
                        .owner = Owner::node,
                        .subject = formatted("module {}", card.module.value_or(card.index)),
                        .summary = formatted("Gaudi module {} is not ready: its status is \"{}\"",
                                             card.module.value_or(card.index), card.status),
                        .fixes = is_passing
                                     ? Fixes{advice("Wait a moment: a card resets after each process that used it.")}
                                     : node_fixes(context, "Ask the admins to reset the card.")});
  }
  const auto ready = filtered(visible, &GaudiCard::is_operational);
  if (ready.empty()) return;
  findings.push_back({.code = "driver-starts",
                      .owner = Owner::node,
                      .subject = "habanalabs",
                      .summary = formatted("Gaudi driver {} has {} ready: {}",
                                           facts.driver ? facts.driver->text() : "of unknown version",
                                           counted(ready.size(), "module"), modules_text(ready))});
}

void judge_bridge(const Subject& torch, const Plugin& bridge, Findings& findings) {
  const auto& context = torch.context;
  const auto facts = context.seen.node.find<GaudiFacts>();
  const auto release = Version::parse(bridge.version);
  if (facts && facts->driver && release && !(release->text() + ".").starts_with(facts->driver->text() + ".")) {
    findings.push_back(
        {.code = "gaudi-release-differs",
         .status = Status::warn,
         .subject = bridge.name,
         .summary = formatted("habana_frameworks is of release {}, and the driver of {}", *release, *facts->driver),
         .evidence = {"They are released as one, and a difference can show only as a failure to acquire the card."},
         .fixes = {advice(formatted("Use the software, or the container image, of release {}.", *facts->driver))}});
  }
  // Lazy mode was the default until 1.21.
  const auto mode = context.variables()["PT_HPU_LAZY_MODE"];
  const bool is_lazy = mode.empty() ? release && *release < Version(1, 21) : mode == "1";
  const auto build = after(torch.package.version, "+");
  const bool is_fork = build.starts_with("git") || build.starts_with("hpu");
  if ((is_lazy && !is_fork) || !(mode.empty() || mode == "0" || mode == "1" || mode == "2")) {
    findings.push_back(
        {.code = "lazy-mode",
         .status = Status::fail,
         .subject = bridge.name,
         .summary = is_lazy ? formatted("lazy mode needs Intel's own torch, and this is {}", torch.package.version)
                            : assignment(context, "PT_HPU_LAZY_MODE") + " is neither 0 (eager) nor 1 (lazy)",
         .evidence = {mode.empty()
                          ? "It is the default in this release. pip may have replaced the torch that came with it."
                          : "torch.compile needs eager mode."},
         .fixes = {command("export PT_HPU_LAZY_MODE=0")},
         .harm = Harm::import});
  }
}

}  // namespace

void judge_gaudi(const Context& context, Findings& findings) {
  const auto facts = context.seen.node.find<GaudiFacts>().value_or(GaudiFacts{});
  bool has_software = false;
  for (const auto& subject : subjects_of(context)) {
    const auto* bridge = find_by(subject.package.plugins, backend::hpu, &Plugin::backend);
    const bool is_other_vendors =
        context.has_gpus() && !contains(context.destination.gpus, habana_id, &GpuKind::vendor);
    if (bridge != nullptr && !is_other_vendors) judge_bridge(subject, *bridge, findings);
    has_software = has_software || bridge != nullptr;
  }
  if (has_software || !facts.cards.empty() || contains(context.destination.gpus, habana_id, &GpuKind::vendor))
    add_if_any(findings, judge_modules(context, facts));
  if (facts.cards.empty()) return;
  judge_cards(context, facts, findings);
  if (context.seen.node.trials.contains("gaudi") || !context.question.expects_trials() ||
      !contains(context.devices, habana_id, &Device::vendor))
    return;
  const auto* why = !has_software          ? "the environment has no habana_frameworks"
                    : context.job.exists() ? "none is both ready and granted to this job"
                                           : "that runs the environment's own Python";
  findings.push_back(
      {.code = "matmul-not-run",
       .status = Status::not_checked,
       .subject = "Gaudi",
       .summary = formatted("no Gaudi card was proved: {}", why),
       .fixes = {advice(has_software ? "Run gpuready in a job that has a card, or add --deep."
                                     : "Activate an environment with Gaudi's PyTorch bridge, or use its container.")}});
}

std::optional<std::vector<GaudiCard>> visible_gaudi_cards(const GaudiFacts& facts, const Variables& variables) {
  const auto module_of = [](const GaudiCard& card) { return card.module.value_or(card.index); };
  auto cards = filtered(facts.cards, [](const GaudiCard& card) { return card.file.error == 0; });
  std::ranges::sort(cards, {}, module_of);
  if (!variables.has("HABANA_VISIBLE_MODULES")) return cards;
  const auto items = split(variables["HABANA_VISIBLE_MODULES"], ',');
  if (items.empty() || items.size() > 8) return std::nullopt;
  std::vector<GaudiCard> visible;
  for (const auto item : items) {
    const auto module = parse_number(trim(item));
    if (!module) return std::nullopt;
    if (const auto* card = find_by(cards, *module, module_of);
        card != nullptr && !contains(visible, card->index, &GaudiCard::index))
      visible.push_back(*card);
  }
  return visible;
}

}  // namespace gpuready
