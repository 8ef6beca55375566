# A Databricks bundle: `databricks bundle deploy --target dev`. See docs/databricks.md.
bundle:
  name: shiftm3

include:
  - conf/*.job.yml

# By default, a deployment uploads every file that git does not ignore, such as a CSV of records.
sync:
  paths:
    - conf

artifacts:
  shiftm3:
    type: whl
    path: .
    build: python3 -m pip wheel --no-deps --wheel-dir dist .

variables:
  source:
    description: The table or view to screen, as catalog.schema.table
  warehouse:
    description: The schema for shiftm3's tables, as catalog.schema
  notify:
    description: The email address that is notified of a failure or an alert
  runtime:
    description: The runtime of the score job; ML runtimes have all of the dependencies
    default: 18.x-cpu-ml-scala2.13
  gpu_runtime:
    description: The runtime of the fit job, with CUDA and PyTorch
    default: 18.x-gpu-ml-scala2.13
  node_type:
    description: The node type of the score job; the default is for AWS
    default: m6id.2xlarge
  gpu_node_type:
    description: The node type of the fit job; the default is for AWS
    default: g5.4xlarge

targets:
  dev:
    mode: development # pauses the schedule, and prefixes the jobs' names
    default: true
    variables:
      source: dev.ecg.records
      warehouse: dev.shiftm3
  prod:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
    variables:
      source: prod.ecg.records
      warehouse: prod.shiftm3
