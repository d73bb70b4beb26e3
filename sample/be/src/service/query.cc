#include "service/query.h"

#include <stdexcept>

#include "common/version.h"
#include "exec/aggregate.h"
#include "rpc/http.h"
#include "service/catalog.h"
#include "service/flags.h"

namespace sample {
namespace {

Strings AskCatalog(const std::string& sql) {
  return Split(Get(Port("catalog_service_port"), "/query?" + PercentEncode(sql)), '\n');
}

std::string WebHdfs(const std::string& path, const std::string& operation) {
  return Get(Port("webhdfs_port"), "/webhdfs/v1" + path + "?op=" + operation + "&user.name=" + Flag("user"));
}

Strings Scan(const std::string& table) {
  std::string location = AskCatalog("show location " + table).at(0);
  // As in Impala, a table on another file system is an error; snapshots must be rewritten.
  std::string filesystem = Flag("default_fs");
  if (location.rfind(filesystem + "/", 0) != 0) {
    throw std::runtime_error(table + " is at " + location + ", which is not on " + filesystem);
  }
  std::string directory = location.substr(filesystem.size());
  Strings listing = Split(WebHdfs(directory, "LISTSTATUS"), '"');
  Strings rows;
  for (size_t i = 0; i + 2 < listing.size(); ++i) {
    if (listing[i] != "pathSuffix") continue;
    Strings lines = Split(WebHdfs(directory + "/" + listing[i + 2], "OPEN"), '\n');
    rows.insert(rows.end(), lines.begin(), lines.end());
  }
  return rows;
}

size_t ColumnIndex(const std::string& table, const std::string& name) {
  Strings columns = AskCatalog("describe " + table);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (Split(columns[i], ',')[0] == name) return i;
  }
  throw std::runtime_error(table + " has no column " + name);
}

}  // namespace

Strings RunQuery(const std::string& sql) {
  Strings words = Words(sql);
  if (words == Strings{"select", "version"}) return {std::string("sample ") + VERSION + " " + GIT_HASH};
  if (words.size() >= 4 && words[0] == "select" && words[words.size() - 2] == "from") {
    const std::string& table = words.back();
    if (words[1] == "*") return Scan(table);
    if (words[1] == "count") return {std::to_string(Scan(table).size())};
    if (words[1] == "checksum") return {std::to_string(Checksum(Scan(table)))};
    if (words[1] == "sum") return {std::to_string(Sum(Scan(table), ColumnIndex(table, words[2])))};
  }
  return AskCatalog(sql);
}

}  // namespace sample
