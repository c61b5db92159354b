#include "render/json.hpp"

#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "facts/json_codec.hpp"
#include "model/placement.hpp"
#include "model/records.hpp"

namespace gpuready {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json finding_json(const Finding& finding) {
  return {{"code", finding.code.text()},
          {"status", enum_name(finding.status)},
          {"owner", enum_name(finding.owner)},
          {"subject", finding.subject},
          {"summary", finding.headline()},
          {"evidence", finding.evidence},
          {"fixes", mapped(finding.fixes, &Fix::wording)},
          {"commands", mapped(filtered(finding.fixes, &Fix::is_command), &Fix::wording)}};
}

Json document(const Report& report) {
  return {{"schema", newest_schema},
          {"status", enum_name(report.status())},
          {"findings", mapped(report.findings, finding_json)}};
}

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json gpus_json(const Report& report) {
  auto gpus = Json::array();
  for (const auto& gpu : report.destination.gpus) {
    auto packages = Json::array();
    for (const auto& column : report.columns)
      packages.push_back({{"name", column.package}, {"verdict", enum_name(column.cells[gpus.size()])}});
    gpus.push_back({{"name", gpu.name},
                    {"vendor", gpu.vendor},
                    {"capability", gpu.kind()},
                    {"driver", gpu.driver.release ? Json(gpu.driver.release->text()) : Json()},
                    {"packages", std::move(packages)}});
  }
  return gpus;
}

Json offer_json(const Offer& offer) {
  const auto model = [](const GpuKind& gpu) {
    return Json{{"name", gpu.name}, {"vendor", gpu.vendor}, {"capability", gpu.kind()}};
  };
  const auto package = [](const auto& cell) { return Json{{"name", cell.first}, {"verdict", enum_name(cell.second)}}; };
  return {{"partition", offer.partition},
          {"type", offer.type},
          {"nodes", offer.nodes},
          {"gpus_per_node", offer.per_node},
          {"models", mapped(offer.models, model)},
          {"runs", or_null(offer.runs)},
          {"packages", mapped(offer.cells, package)}};
}

Case worth_saving(const Case& seen) {
  Case kept{seen.question, seen.job, seen.node, seen.launches, seen.cluster};
  kept.node.timings.clear();
  if (const auto& script = seen.script)
    kept.script = {script->path, script->scheduler, script->requests, script->unreadable, script->is_uncertain};
  return kept;
}

}  // namespace

std::string job_json(const Report& report, const std::string& script) {
  auto json = document(report);
  json["script"] = script.empty() ? Json() : Json(script);
  return dump(json);
}

std::string check_json(const Case& seen, const Report& report) {
  auto json = document(report);
  json["judged_against"] = enum_name(report.destination.source);
  json["gpus"] = gpus_json(report);
  if (report.destination.source == GpuSource::cluster)
    json["partitions"] = mapped(report.destination.offers, offer_json);
  auto record = record_of(seen);
  if (const auto* fault = find_by(report.findings, true, &Finding::is_node_fault)) record.node.fault = fault->summary;
  json["record"] = to_json(to_tree(record));
  json["facts"] = to_json(to_tree(worth_saving(seen)));
  return dump(json);
}

std::string survey_json(const std::vector<Visit>& visits, const Report& report) {
  auto json = document(report);
  json["visits"] = mapped(visits, [](const Visit& visit) {
    return Json{{"node", visit.node},
                {"partition", visit.partition},
                {"state", enum_name(visit.state)},
                {"detail", visit.detail}};
  });
  auto& nodes = json["nodes"] = Json::array();
  for (const auto& visit : visits) {
    if (visit.record) nodes.push_back(to_json(to_tree(*visit.record)));
  }
  return dump(json);
}

std::string comparison_json(const Comparison& comparison, const std::vector<Difference>& differences,
                            const Report& report) {
  const auto variant_json = [&](const Variant& variant) {
    return Json{{"value", or_null(variant.value)},
                {"reports", mapped(variant.reports, [&](std::size_t index) { return comparison.names[index]; })}};
  };
  auto json = document(report);
  json["outcomes"] = mapped(comparison.outcomes(), variant_json);
  json["differences"] = mapped(differences, [&](const Difference& one) {
    return Json{{"trait", one.trait}, {"values", mapped(one.variants, variant_json)}};
  });
  return dump(json);
}

std::string bench_json(const Race& race, const Report& report) {
  const auto side = [](const std::optional<Timings>& timings) {
    return timings ? Json{{"library", timings->library.empty() ? "built-in" : timings->library},
                          {"source", timings->source}}
                   : Json();
  };
  const auto time = [](const std::optional<Timing>& timing) {
    return timing ? Json{{"seconds", timing->seconds},
                         {"tflops", timing->teraflops()},
                         {"precision", timing->precision},
                         {"repeats", timing->repeats}}
                  : Json();
  };
  auto json = document(report);
  json["cpu"] = side(race.on_cpu);
  if (race.on_cpu) json["cpu"]["threads"] = race.on_cpu->threads;
  json["device"] = side(race.on_device);
  if (race.on_device) json["device"]["name"] = race.device->name;
  json["sizes"] = mapped(race.laps, [&](const Lap& lap) {
    return Json{{"n", lap.size},
                {"cpu", time(lap.cpu)},
                {"device", time(lap.device)},
                {"tensor", time(lap.tensor)},
                {"transfer_seconds", lap.device ? Json(lap.device->transfer_seconds) : Json()},
                {"speed_up", or_null(lap.speed_up(false))},
                {"speed_up_with_transfer", or_null(lap.speed_up(true))}};
  });
  json["pays_from"] = or_null(race.pays_from);
  json["largest_n"] = or_null(race.largest_fitting);
  return dump(json);
}

std::string findings_json(const Report& report) { return dump(document(report)); }

std::string usage_json(const UsageLog& log, const Report& report) {
  auto json = document(report);
  json["unit"] = log.has_times ? "seconds" : "samples";
  json["skipped_lines"] = log.skipped_lines;
  json["gpus"] = mapped(log.gpus, [](const GpuUsage& gpu) {
    return Json{{"name", gpu.label},
                {"samples", gpu.samples.size()},
                {"busy", gpu.busy_seconds},
                {"idle", gpu.seconds - gpu.busy_seconds},
                {"longest_idle", gpu.longest_idle_seconds},
                {"spells", mapped(gpu.spells, [](const Spell& spell) { return Json{spell.start, spell.end}; })},
                {"peak_percent", or_null(gpu.peak_percent)},
                {"peak_mebibytes", or_null(gpu.peak_mebibytes)}};
  });
  return dump(json);
}

std::string inspect_json(const Case& seen, const Report& report) {
  auto json = document(report);
  auto& files = json["files"] = Json::array();
  for (const auto& file : seen.launch().software.value_or(SoftwareFacts{}).files) {
    Json listing{{"path", file.path}, {"targets", file.code.architectures()}};
    listing.update(to_json(to_tree(file)));
    files.push_back(std::move(listing));
  }
  return dump(json);
}

std::string map_json(const Case& seen, const Report& report) {
  auto json = document(report);
  auto& devices = json["devices"] = Json::array();
  for (const auto& device : report.devices) {
    const auto* locality = locality_of(seen, device);
    devices.push_back({{"index", device.index},
                       {"card", device.card},
                       {"tiles", device.tiles},
                       {"vendor", device.vendor},
                       {"name", device.name},
                       {"address", device.address && seen.node.host ? Json(device.address->text()) : Json()},
                       {"numa_nodes", locality != nullptr ? Json(locality->numa_nodes) : Json()},
                       {"cores", locality != nullptr ? Json(locality->cores) : Json()},
                       {"ranks", ranks_on(device, report.devices, seen.question.ranks)}});
  }
  json["interrupted"] = mapped(seen.node.interruptions, [](const auto& entry) { return entry.first; });
  if (const auto rank = seen.job.rank) json["rank"] = {{"global", rank->global}, {"local", rank->local}};
  return dump(json);
}

std::string device_json(const DeviceChoice& choice) {
  auto json = document(choice.report);
  json["device"] = choice.device.empty() ? Json() : Json(choice.device);
  json["reasons"] = choice.reasons;
  return dump(json);
}

std::string pages_json(const std::vector<Page>& pages) {
  auto json = document({});
  json["pages"] = mapped(
      pages, [](const Page& page) { return Json{{"code", page.code}, {"area", page.area}, {"text", page.body}}; });
  return dump(json);
}

}  // namespace gpuready
