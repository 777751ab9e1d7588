import ca.uhn.hl7v2.DefaultHapiContext;
import ca.uhn.hl7v2.ErrorCode;
import ca.uhn.hl7v2.HL7Exception;
import ca.uhn.hl7v2.HapiContext;
import ca.uhn.hl7v2.llp.MinLowerLayerProtocol;
import ca.uhn.hl7v2.model.Group;
import ca.uhn.hl7v2.model.Message;
import ca.uhn.hl7v2.model.Segment;
import ca.uhn.hl7v2.model.Structure;
import ca.uhn.hl7v2.parser.UnexpectedSegmentBehaviourEnum;
import ca.uhn.hl7v2.protocol.ReceivingApplication;
import ca.uhn.hl7v2.util.StandardSocketFactory;
import ca.uhn.hl7v2.util.Terser;
import ca.uhn.hl7v2.validation.impl.ValidationContextFactory;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.util.Map;

/** HAPI's MLLP server, on a loopback port. It prints what it makes of each valid message. */
public class HapiReceiver implements ReceivingApplication<Message> {
  static final PrintStream OUT = new PrintStream(System.out, true, java.nio.charset.StandardCharsets.UTF_8);

  public static void main(String[] arguments) throws Exception {
    HapiContext context = new DefaultHapiContext(ValidationContextFactory.defaultValidation());
    context.getParserConfiguration().setUnexpectedSegmentBehaviour(UnexpectedSegmentBehaviourEnum.THROW_HL7_EXCEPTION);
    context.setLowerLayerProtocol(new MinLowerLayerProtocol(true));
    context.setSocketFactory(new StandardSocketFactory() {
      @Override public ServerSocket createServerSocket() throws IOException {
        return new ServerSocket() {
          @Override public void bind(SocketAddress any, int backlog) throws IOException {
            int port = ((InetSocketAddress) any).getPort();
            super.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), backlog);
          }
        };
      }
    });
    var server = context.newServer(Integer.parseInt(arguments[0]), false);
    server.registerApplication(new HapiReceiver());
    server.startAndWait();
    OUT.println("ready");
    System.in.read();
    System.exit(0);
  }

  public boolean canProcess(Message message) {
    return true;
  }

  public Message processMessage(Message message, Map<String, Object> metadata) throws HL7Exception {
    requireParts(message);
    Terser read = new Terser(message);
    if (read.get("/.PID-3").equals("unknown")) {
      throw new HL7Exception("No patient " + read.get("/.PID-5"), ErrorCode.UNKNOWN_KEY_IDENTIFIER);
    }
    OUT.println(String.join("\t", message.getName(), read.get("/.PID-3"), read.get("/.PID-3-4"),
        read.get("/.PID-5"), read.get("/.PID-5-2"), read.get("/.OBX-11"), read.get("/.OBX-5")));
    try {
      return message.generateACK();
    } catch (IOException error) {
      throw new HL7Exception(error);
    }
  }

  /** The parser checks order and data types, and not that what version 2.5.1 requires is there. */
  static void requireParts(Group group) throws HL7Exception {
    for (String name : group.getNames()) {
      if (group.isRequired(name) && group.get(name).isEmpty()) {
        throw new HL7Exception(name, ErrorCode.SEGMENT_SEQUENCE_ERROR);
      }
      for (Structure part : group.getAll(name)) {
        if (part instanceof Group inner && !inner.isEmpty()) requireParts(inner);
        if (part instanceof Segment segment && !segment.isEmpty()) {
          for (int field = 1; field <= segment.numFields(); field++) {
            if (segment.isRequired(field) && segment.getField(field, 0).isEmpty()) {
              throw new HL7Exception(name + field, ErrorCode.REQUIRED_FIELD_MISSING);
            }
          }
        }
      }
    }
  }
}
