import gc
import time

from shiftm3.spark.transfer import collect_arrow


def test_collect_arrow_preserves_order_and_nulls(spark):
    rows = spark.range(0, 5, 1, 3).selectExpr("id", "if(id = 3, null, repeat('é', id)) AS text")
    assert collect_arrow(rows).to_pydict() == {
        "id": [0, 1, 2, 3, 4],
        "text": ["", "é", "éé", None, "éééé"],
    }
    assert len(collect_arrow(rows.where("id < 0"))) == 0


def test_collect_arrow_releases_jvm_heap(spark):
    runtime = spark._jvm.Runtime.getRuntime()

    def measure_used_heap():
        gc.collect()
        runtime.gc()
        return runtime.totalMemory() - runtime.freeMemory()

    # 100 MB, encrypted so that it does not compress.
    ciphertext = "aes_encrypt(repeat('x', 100000 + id), '0123456789abcdef') AS ciphertext"
    max_bytes = measure_used_heap() + (50 << 20)
    assert len(collect_arrow(spark.range(1000).selectExpr(ciphertext))) == 1000

    for _ in range(20):  # Py4J releases its references to JVM objects in a background thread
        if measure_used_heap() <= max_bytes:
            break
        time.sleep(0.5)
    assert measure_used_heap() <= max_bytes
