"""A credential plugin that answers with the token in the file that the ClusterProfile names."""

import json
import os
from pathlib import Path

if __name__ == "__main__":
    asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    token = Path(asked["spec"]["cluster"]["config"]["file"]).read_text()
    print(json.dumps({"apiVersion": asked["apiVersion"], "kind": asked["kind"], "status": {"token": token}}))
