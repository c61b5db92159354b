// A report as its parts, for the formats that only differ in how they set them.
#pragma once

#include "judge/report.hpp"

namespace gpuready {

struct Table {
  // The first is the heading.
  std::vector<Strings> rows;
  // The columns before this say what a row is, and the rest hold verdicts.
  std::size_t fixed = 0;
};

struct PicturedCard {
  std::string title;
  std::string address;
  // The name of the device that each tile is part of. Empty where a mask hides it.
  Strings tiles;
  Status status = Status::not_checked;
};

struct PicturedDomain {
  std::string title;
  std::vector<PicturedCard> cards;
};

struct Sheet {
  std::vector<std::pair<std::string, std::string>> facts;
  Table table;
  std::vector<PicturedDomain> picture;
  Findings findings;
  std::string ticket;
  Status status = Status::pass;
};

Sheet check_sheet(const Case& seen, const Report& report, bool verbose);
Sheet comparison_sheet(const Comparison& comparison, const Report& report);
std::vector<PicturedDomain> picture_of(const Case& seen, const Report& report);

std::string sheets_markdown(const std::vector<Sheet>& sheets);
std::string sheets_html(const std::vector<Sheet>& sheets);

}  // namespace gpuready
