import pytest

from shiftm3.errors import PlatformError, UsageError
from shiftm3.spark.delta_jars import get_delta_coordinate, get_delta_jars, require_matching_jar

pytestmark = pytest.mark.usefixtures("spark_home")

COORDINATE = "io.delta:delta-spark_4.3_2.13:4.5.0"


def test_directory_without_jars_is_rejected_with_required_coordinate():
    with pytest.raises(UsageError, match=f"delta_jars=nowhere contains no .*{COORDINATE}"):
        get_delta_jars("nowhere")


def test_directory_with_jars_for_another_spark_is_rejected(tmp_path):
    for name in ("delta-spark_2.12-3.3.3.jar", "delta-storage-3.3.3.jar"):
        (tmp_path / name).touch()
    with pytest.raises(PlatformError, match=f"2.12-3.3.3.jar does not match Spark.*{COORDINATE}"):
        get_delta_jars(str(tmp_path))


@pytest.mark.parametrize(
    ("jar_name", "matching_version", "other_version"),
    [
        ("io.delta_delta-spark_4.1_2.13-4.5.0.jar", "4.1.2", "4.3.0"),
        ("delta-spark_2.13-4.0.1.jar", "4.0.1", "4.1.0"),
    ],
)
def test_jar_name_must_match_spark_release(jar_name, matching_version, other_version):
    require_matching_jar(jar_name, matching_version)
    with pytest.raises(PlatformError, match="does not match Spark"):
        require_matching_jar(jar_name, other_version)


def test_spark_3_5_is_rejected():
    with pytest.raises(PlatformError, match=r"Use Spark 4\.0"):
        get_delta_coordinate("3.5.6")


def test_failed_download_reports_resolver_reason_without_password(write_spark_submit):
    write_spark_submit(
        r"""
        echo ":: resolving dependencies ::"
        echo "Server access error at url https://me:secret@repo.invalid/a.pom (UnknownHostException)" >&2
        echo 'Exception in thread "main" java.lang.RuntimeException: [unresolved dependency]' >&2
        printf '\tat org.apache.spark.SomeException.run(SomeException.scala:1)\n' >&2
        exit 1
        """
    )
    with pytest.raises(PlatformError) as raised:
        get_delta_jars(None)
    message = str(raised.value)
    assert "https://repo.invalid/a.pom (UnknownHostException)" in message
    assert "[unresolved dependency]" in message
    assert "secret" not in message
    assert ".scala" not in message
