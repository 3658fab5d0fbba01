"""Tokens for Amazon MSK's IAM authentication, from AWS's own signer."""

import logging
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from streamnb.errors import Fatal, Transient

# A token is good for 15 minutes, but only while the temporary credentials that signed it are.
_LIFETIME = 300.0


class IamSigner:
    principal = "streamnb"  # librdkafka wants one; the broker goes by the token

    def __init__(self, properties: Mapping[str, str]) -> None:
        if find_spec("aws_msk_iam_sasl_signer") is None:
            raise Fatal(
                "sasl.mechanism AWS_MSK_IAM needs the package aws-msk-iam-sasl-signer-python. In "
                'your clone of streamnb, run: pip install ".[aws]"'
            )
        logging.getLogger("botocore").setLevel(logging.WARNING)  # it logs session tokens at debug
        self.extensions: Mapping[str, str] = {}
        self._region = properties["sasl.aws.region"]
        self._credentials: Any = None

    def fetch(self) -> tuple[str, float]:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as signer
        from botocore.credentials import CredentialProvider

        provider = CredentialProvider()
        provider.load = self._current_credentials
        try:
            token, _ = signer.generate_auth_token_from_credentials_provider(self._region, provider)
        except Exception as error:
            # Absent credentials are None. Other errors may quote a secret.
            cause = "none were found" if isinstance(error, AttributeError) else type(error).__name__
            raise Transient(
                f"Could not get AWS credentials: {cause}. Check the AWS_* environment variables, "
                "the profile, or the role of this pod or machine."
            ) from None
        return token, _LIFETIME

    def _current_credentials(self) -> Any:
        """A role's are kept, and renew themselves under one session name. Others are read anew.

        That name is part of the principal, which a broker does not let a connection change.
        """
        from botocore.credentials import RefreshableCredentials
        from botocore.session import Session

        if not isinstance(self._credentials, RefreshableCredentials):
            self._credentials = Session().get_credentials()
        return self._credentials.get_frozen_credentials()
