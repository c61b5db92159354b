// What editors and word processors do to a script, undone.
#pragma once

#include <string>
#include <string_view>

namespace gpuready {

// With CRLF, a byte-order mark and UTF-16 undone, so that the rest of the script can be judged too.
std::string as_unix_text(std::string_view bytes);

// With pasted dashes, quotes and spaces replaced by those of a keyboard.
std::string as_typed(std::string_view line);

}  // namespace gpuready
