"""The weekly batch with each task in a pod, from the image that dq's Dockerfile builds.

The claim `dq-project` holds the project, with its history and reports. The secret `dq` holds its ${NAME}s.
"""

from datetime import UTC, datetime

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG
from kubernetes.client import models as k8s

IMAGE = "registry.example.com/dq:0.2.0"


def pod(task_id, *command, **options):
    claim = k8s.V1PersistentVolumeClaimVolumeSource(claim_name="dq-project")
    return KubernetesPodOperator(
        task_id=task_id,
        name=f"dq-{task_id}",
        image=IMAGE,
        cmds=list(command),
        env_from=[k8s.V1EnvFromSource(secret_ref=k8s.V1SecretEnvSource(name="dq"))],
        volumes=[k8s.V1Volume(name="project", persistent_volume_claim=claim)],
        volume_mounts=[k8s.V1VolumeMount(name="project", mount_path="/project")],
        security_context=k8s.V1PodSecurityContext(run_as_non_root=True, fs_group=1000),
        **options,
    )


with DAG(
    "dq_weekly_pods",
    schedule="0 6 * * 1",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
) as dag:
    check = pod("check", "dq", "run", retries=0)
    load = pod("load", "/project/load")
    report = pod("report", "dq", "report", trigger_rule="all_done")

    # A DAG run takes its state from its last tasks. With `report` after `load`, a red week would look green.
    check >> [load, report]
