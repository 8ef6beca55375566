resources:
  jobs:
    score:
      name: shiftm3 score
      description: Screens new and changed records. It fails on an alert, after writing its results.
      schedule:
        quartz_cron_expression: 0 0 2 * * ?
        timezone_id: UTC
      timeout_seconds: 21600
      max_concurrent_runs: 1
      email_notifications:
        on_failure:
          - ${var.notify}
      tasks:
        - task_key: score
          job_cluster_key: score
          libraries:
            - whl: ../dist/*.whl
          python_wheel_task:
            package_name: shiftm3
            entry_point: shiftm3
            parameters:
              - score
              - --config=${workspace.file_path}/conf/settings.yaml
              - --warehouse=${var.warehouse}
              - --set=source.table=${var.source}
      job_clusters:
        - job_cluster_key: score
          new_cluster:
            spark_version: ${var.runtime}
            node_type_id: ${var.node_type}
            data_security_mode: SINGLE_USER
            autoscale:
              min_workers: 1
              max_workers: 4
