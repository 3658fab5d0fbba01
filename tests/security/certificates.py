"""Throwaway certificates, made with the openssl command."""

import subprocess

KEY_PASSWORD = "key-s3cret"


def make_certificates(folder):
    """NAME.pem and NAME.key: `ca` signs `broker`, `client` and `elsewhere`, but not `stranger`."""

    def openssl(arguments):
        subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)

    def certificate(name, options):
        openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        )

    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=critical,CA:FALSE"
    certificate("ca", "")  # as many private ones, without the keyUsage that strict checks demand
    certificate("stranger", "")
    certificate("broker", f"{signed} -addext subjectAltName=IP:127.0.0.1")
    certificate("client", signed)
    certificate("elsewhere", f"{signed} -addext subjectAltName=DNS:elsewhere.invalid")
    openssl(f"pkcs8 -topk8 -in client.key -out encrypted.key -passout pass:{KEY_PASSWORD}")
