import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Admits a token of AWS's signer for one key id and region. It does not check the signature. */
public class IamValidator implements AuthenticateCallbackHandler {
    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName,
        Long startTimeMs) implements OAuthBearerToken {}

    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (!(callback instanceof OAuthBearerValidatorCallback login)) {
                throw new UnsupportedCallbackException(callback);
            }
            byte[] decoded = Base64.getUrlDecoder().decode(login.tokenValue());
            String url = new String(decoded, StandardCharsets.UTF_8);
            if (url.matches(".*Action=kafka-cluster%3AConnect.*=KNOWN%2F\\d+%2Feu-west-1%2F.*")) {
                long now = System.currentTimeMillis();
                // As on MSK, each session of a role is a principal of its own.
                String principal = url.replaceAll(".*Security-Token=(\\w+).*", "$1");
                login.token(new Token(login.tokenValue(), Set.of(), now + 900_000, principal, now));
            } else {
                login.error("invalid_token", null, null);
            }
        }
    }

    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}

    public void close() {}
}
