// statestored, catalogd and impalad: one program with the status pages of Impala's daemons.
#include <index-page.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>
#include <stdexcept>

#include "common/version.h"
#include "rpc/http.h"
#include "rpc/thrift.h"
#include "service/catalog.h"
#include "service/flags.h"
#include "service/query.h"

namespace sample {
namespace {

std::string role;
std::atomic<bool> ready;

// statestored's subscribers, each as ROLE:WEB_PORT.
std::mutex subscribers_lock;
std::set<std::string> subscribers;

Strings LiveSubscribers() {
  if (role != "statestored") return Split(Get(Port("state_store_port"), "/subscribers"), '\n');
  std::lock_guard<std::mutex> guard(subscribers_lock);
  Strings live;
  for (const std::string& subscriber : subscribers) {
    try {
      Get(std::stoi(Split(subscriber, ':').at(1)), "/");
      live.push_back(subscriber);
    } catch (const std::exception& error) {
      fprintf(stderr, "%s is gone: %s\n", subscriber.c_str(), error.what());
    }
  }
  return live;
}

Strings BackendsJson() {
  Strings backends;
  for (const std::string& subscriber : LiveSubscribers()) {
    Strings parts = Split(subscriber, ':');
    if (parts[0] == "impalad") backends.push_back("{\"webserver_url\":\"http://localhost:" + parts[1] + "\"}");
  }
  return backends;
}

std::string MetricsJson() {
  if (role == "statestored") {
    return "{\"statestore.live-backends\":" + std::to_string(LiveSubscribers().size()) + "}";
  }
  std::string flag = ready ? "true" : "false";
  if (role == "catalogd") return "{\"catalog-server.active-status\":" + flag + "}";
  return "{\"impala-server.ready\":" + flag + ",\"catalog.ready\":" + flag
      + ",\"cluster-membership.backends.total\":" + std::to_string(BackendsJson().size()) + "}";
}

Reply Handle(const std::string& path, const std::string& query) {
  if (path == "/") return {200, INDEX_PAGE};
  if (path == "/healthz") return ready ? Reply{200, "OK"} : Reply{503, "Not Available"};
  if (path == "/varz") return {200, FlagsJson()};
  if (path == "/jsonmetrics") return {200, MetricsJson()};
  if (path == "/backends") return {200, "{\"backends\":[" + Join(BackendsJson(), ",") + "]}"};
  if (path == "/subscribers") return {200, Join(LiveSubscribers(), "\n")};
  if (path == "/subscribe" && role == "statestored") {
    std::lock_guard<std::mutex> guard(subscribers_lock);
    subscribers.insert(query);
    return {200, ""};
  }
  if (path == "/query" && role == "catalogd") return {200, Join(RunCatalogStatement(query), "\n")};
  if (path == "/query" && role == "impalad") return {200, Join(RunQuery(query), "\n")};
  return {404, "No such page"};
}

// The daemons start together, so each waits for those that it needs.
void Await(int port, const std::string& target) {
  while (true) {
    try {
      Get(port, target);
      return;
    } catch (const std::runtime_error&) {
      usleep(50'000);
    }
  }
}

void Subscribe() {
  Await(Port("state_store_port"), "/subscribe?" + role + ":" + Flag("webserver_port"));
}

void Start() {
  Serve(Port("webserver_port"), Handle);
  if (role == "statestored") return Serve(Port("state_store_port"), Handle);
  if (role == "catalogd") {
    Call(Port("metastore_port"), "get_database", {String("default")});
    Serve(Port("catalog_service_port"), Handle);
  } else {
    Await(Port("catalog_service_port"), "/healthz");
    Serve(Port("hs2_port"), Handle);
  }
  Subscribe();
}

}  // namespace
}  // namespace sample

int main(int argc, char** argv) {
  using namespace sample;
  role = Split(argv[0], '/').back();
  ParseFlags(argc, argv);
  fprintf(stderr, "%s %s (%s), built %s. This is a sample, not Impala.\n", role.c_str(), VERSION,
      GIT_HASH, BUILD_TIME);
  if (Flag("version") == "true") return 0;
  try {
    Start();
  } catch (const std::exception& error) {
    fprintf(stderr, "%s cannot start: %s\n", role.c_str(), error.what());
    _exit(1);
  }
  ready = true;
  fprintf(stderr, "%s is ready\n", role.c_str());
  while (true) {
    sleep(1);
    // A statestored that was restarted knows nobody.
    if (role != "statestored") Subscribe();
  }
}
