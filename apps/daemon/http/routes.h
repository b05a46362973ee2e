#pragma once

#include "apps/daemon/http/access.h"
#include "apps/daemon/http/file_runs.h"

namespace pl {

/// The HTTP interface of a hub. apps/daemon/web/openapi.json describes it.
class Routes {
 public:
  Routes(EventLoop& loop, Hub& hub, const Access& access, const ServeOptions& options)
      : hub_(hub), access_(access), options_(options), runs_(loop, options) {}

  void handle(const std::shared_ptr<HttpExchange>& exchange);

 private:
  /// A PUT, from its header until its answer.
  struct Put {
    std::string name;
    Reservation memory;
    std::string body;
    bool is_loading = false;
  };

  void dispatch(const HttpCall& call);

  void health(const HttpCall& call);
  void metrics(const HttpCall& call);
  void list_pipelines(const HttpCall& call);
  void get_pipeline(const HttpCall& call);
  void put_pipeline(const HttpCall& call);
  void delete_pipeline(const HttpCall& call);
  void run_file(const HttpCall& call);
  void read_signal(const HttpCall& call);
  void open_stream(const HttpCall& call);
  void list_streams(const HttpCall& call);
  void watch_stream(const HttpCall& call);

  std::string describe(const Served& served) const;
  bool is_loading(const std::string& name) const;

  Hub& hub_;
  const Access& access_;
  const ServeOptions& options_;
  FileRuns runs_;
  std::vector<std::weak_ptr<Put>> puts_;
};

}  // namespace pl
