resources:
  jobs:
    fit:
      name: shiftm3 fit
      description: Fits a model on the source, and publishes it. Run on demand.
      max_concurrent_runs: 1
      email_notifications:
        on_failure:
          - ${var.notify}
      tasks:
        - task_key: fit
          job_cluster_key: fit
          libraries:
            - whl: ../dist/*.whl
          python_wheel_task:
            package_name: shiftm3
            entry_point: shiftm3
            parameters:
              - fit
              - --config=${workspace.file_path}/conf/settings.yaml
              - --warehouse=${var.warehouse}
              - --set=source.table=${var.source}
              - --set=model.device=cuda
      job_clusters:
        # A single node: only the driver trains, so the GPUs of workers would be idle.
        - job_cluster_key: fit
          new_cluster:
            spark_version: ${var.gpu_runtime}
            node_type_id: ${var.gpu_node_type}
            data_security_mode: SINGLE_USER
            num_workers: 0
            spark_conf:
              spark.master: local[*, 4]
              spark.databricks.cluster.profile: singleNode
              spark.task.resource.gpu.amount: "0"
              spark.driver.maxResultSize: "0"
            custom_tags:
              ResourceClass: SingleNode
