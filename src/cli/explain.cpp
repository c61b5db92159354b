#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_explain(const Options& options) {
  const auto pages = all_pages();
  const bool as_json = options.format == Format::json;
  if (options.operands.empty())
    return print(as_json ? pages_json(pages) : page_list_text(pages, text_options(options)));
  const auto& code = options.operands.front();
  if (const auto* page = find_by(pages, lower(code), &Page::code)) {
    return print(as_json ? pages_json({*page}) : page_text(*page, text_options(options)));
  }
  const auto meant = nearest(code, mapped(pages, [](const Page& page) { return std::string(page.code); }));
  complain(formatted("{} is no finding's code. {}`gpuready explain` lists them all.", shell_word(code),
                     meant ? formatted("The nearest is {}; ", *meant) : ""));
  return ExitCode::bad_call;
}

}  // namespace gpuready
