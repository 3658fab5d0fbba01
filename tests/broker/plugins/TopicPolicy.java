import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses settings as managed services do. The start of a topic's name picks the rule. */
public class TopicPolicy implements CreateTopicPolicy {
    private static final Set<String> SERVERLESS =
        Set.of("cleanup.policy", "max.message.bytes", "retention.bytes", "retention.ms");

    public void validate(RequestMetadata request) {
        String topic = request.topic();
        for (String key : request.configs().keySet()) {
            String message = "This cluster does not take " + key;
            if (topic.startsWith("express") && key.equals("segment.bytes")) {
                throw new PolicyViolationException(message);
            }
            if (topic.startsWith("fixed") && key.equals("segment.bytes")) {
                throw new InvalidConfigurationException(message);
            }
            if (topic.startsWith("serverless") && !SERVERLESS.contains(key)) {
                throw new InvalidRequestException(message);
            }
            if (topic.startsWith("expiring") && key.equals("retention.ms")) {
                throw new InvalidRequestException(message);
            }
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
