"""SeaweedFS's S3 server, with one bucket, and a user who may only read, write and list it."""

import json
import os

from tests.deploy.tools import program
from tests.parts.servers import LocalServer, free_port

BUCKET = "footwatch"


class LocalS3(LocalServer):
    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        rights = {"admin": ["Admin"], "ward": [f"{a}:{BUCKET}" for a in ("Read", "Write", "List")]}
        users = [
            {"name": name, "actions": may, "credentials": [{"accessKey": name, "secretKey": name}]}
            for name, may in rights.items()
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": users}))
        self.command = [program("weed"), "server", "-ip=127.0.0.1", "-dir=.", "-s3"]
        self.command += ["-s3.config=s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"]
        self.command += [f"-s3.port.grpc={free_port()}", "-master.telemetry=false"]
        self.command += ["-master.volumeSizeLimitMB=16", "-volume.max=32"]
        self.command += ["-master.electionTimeout=1s", "-volume.minFreeSpace=0"]
        self.command += [f"-{part}.localSocket={part}.sock" for part in ("s3", "filer")]
        for part in ("master", "volume", "filer"):
            self.command += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]

    def environment(self):
        """All that a client may use: no file of the developer's, and no cloud's metadata."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "ward",
            "AWS_SECRET_ACCESS_KEY": "ward",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def ready(self):
        from botocore.config import Config
        from botocore.session import Session

        super().ready()
        once = Config(retries={"total_max_attempts": 1})
        admin = Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.url,
            config=once,
            aws_access_key_id="admin",
            aws_secret_access_key="admin",
        )
        if not admin.list_buckets()["Buckets"]:
            admin.create_bucket(Bucket=BUCKET)
        return admin.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")
