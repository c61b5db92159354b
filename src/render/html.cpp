#include "base/embedded.hpp"
#include "base/lists.hpp"
#include "render/sheet.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

// The only way by which a report's words reach the page.
std::string element(std::string_view tag, std::string_view text) {
  auto html = formatted("<{}>", tag);
  for (const char letter : printable(text))
    html += std::string_view("<>&\"'").contains(letter) ? formatted("&#{};", static_cast<int>(letter))
                                                        : std::string(1, letter);
  return formatted("{}</{}>\n", html, before(tag, " "));
}

std::string badge(Status status) {
  return element(formatted("span class=\"badge {}\"", enum_name(status)), label_of(status).first);
}

std::string table_html(const Table& table) {
  std::string html;
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (std::size_t index = 0; index < row.size(); ++index) {
      const auto& cell = row[index];
      const auto* mark = cell == "ok"                  ? "pass"
                         : cell == "FAIL"              ? "fail"
                         : cell == "no" || cell == "?" ? "not_checked"
                                                       : "warn";
      html += element(&row == table.rows.data() ? "th"
                      : index < table.fixed     ? "td"
                                                : formatted("td class=\"verdict {}\"", mark),
                      cell);
    }
    html += "</tr>\n";
  }
  return html.empty() ? "" : formatted("<div class=\"wide\"><table>\n{}</table></div>\n", html);
}

std::string picture_html(const std::vector<PicturedDomain>& domains) {
  std::string html;
  for (const auto& domain : domains) {
    html += "<div class=\"domain\">" + element("h3", domain.title);
    for (const auto& card : domain.cards) {
      html += formatted("<div class=\"card\">{}{}{}<div class=\"tiles\">", element("b", card.title), badge(card.status),
                        element("small", card.address));
      for (std::size_t index = 0; index < card.tiles.size(); ++index) {
        const auto& device = card.tiles[index];
        html += element(
            device.empty() ? "span class=\"tile hidden\"" : formatted("span class=\"tile {}\"", enum_name(card.status)),
            (card.tiles.size() > 1 ? formatted("tile {}: ", index) : "") + (device.empty() ? "hidden" : device));
      }
      html += "</div></div>\n";
    }
    html += "</div>\n";
  }
  return html.empty() ? "" : formatted("<h2>Devices</h2>\n<div class=\"node\">\n{}</div>\n", html);
}

std::string problem_html(const Finding& finding) {
  auto html = formatted("<article class=\"{}\"><h3>{}{}</h3>{}", enum_name(finding.status), badge(finding.status),
                        element("span", finding.headline()), element("code", finding.code.text()));
  for (const auto& line : finding.evidence) html += element("p", line);
  if (finding.owner == Owner::node && finding.status >= Status::warn)
    html += element("p", "This is the node's problem, not your software's.");
  for (const auto& fix : finding.fixes) {
    html += formatted(
        "<div class=\"fix\">{}{}</div>\n", element("b", &fix == finding.fixes.data() ? "Fix" : "Or"),
        fix.is_command() ? element("pre", fix.wording()) + "<button>Copy</button>" : element("span", fix.wording()));
  }
  return html + "</article>\n";
}

std::string sheet_html(const Sheet& sheet) {
  auto html = formatted("<section>\n<h1>gpuready {}</h1>\n<dl>\n", badge(sheet.status));
  for (const auto& [name, value] : sheet.facts) html += element("dt", name) + element("dd", value);
  html += "</dl>\n" + table_html(sheet.table);
  std::string passes;
  for (const auto& finding : sheet.findings) {
    if (finding.status == Status::pass) passes += element("li", finding.headline());
    if (finding.status != Status::pass) html += problem_html(finding);
  }
  html += picture_html(sheet.picture);
  if (!sheet.ticket.empty())
    html += formatted("<h2>For a ticket</h2><div class=\"fix\">{}<button>Copy</button></div>\n",
                      element("pre", sheet.ticket));
  if (!passes.empty()) html += formatted("<h2>Passed</h2>\n<ul>\n{}</ul>\n", passes);
  return html + "</section>\n";
}

}  // namespace

std::string sheets_html(const std::vector<Sheet>& sheets) {
  constexpr std::string_view slot = "<!-- report -->\n";
  const auto page = embedded("src/render/page.html");
  return formatted("{}{}{}", before(page, slot), join(mapped(sheets, sheet_html), ""), after(page, slot));
}

}  // namespace gpuready
