import ca.uhn.fhir.context.FhirContext;
import ca.uhn.fhir.rest.api.EncodingEnum;
import ca.uhn.fhir.rest.client.api.IGenericClient;
import ca.uhn.fhir.rest.client.interceptor.BearerTokenAuthInterceptor;
import ca.uhn.fhir.rest.client.apache.GZipContentInterceptor;
import ca.uhn.fhir.rest.server.exceptions.InvalidRequestException;
import ca.uhn.hl7v2.DefaultHapiContext;
import ca.uhn.hl7v2.HapiContext;
import ca.uhn.hl7v2.app.Connection;
import ca.uhn.hl7v2.model.v251.message.ACK;
import ca.uhn.hl7v2.util.Hl7InputStreamMessageIterator;
import org.hl7.fhir.r4.model.*;

/** Sends to the gateway with HAPI's clients, and prints what they make of the replies. */
public class HapiClients {
  /** The FHIR base, its token, the MLLP port, and then HL7 v2 messages and a batch. */
  public static void main(String[] arguments) throws Exception {
    IGenericClient client = FhirContext.forR4().newRestfulGenericClient(arguments[0]);
    client.registerInterceptor(new BearerTokenAuthInterceptor(arguments[1]));
    client.update().resource(hba1c("json", 7)).execute();
    client.update().resource(hba1c("xml", 8)).encoded(EncodingEnum.XML).execute();
    client.update().resource(hba1c("deleted", 12)).execute();
    client.delete().resourceById("Observation", "deleted").execute();
    client.create().resource(hba1c(null, 9)).execute();

    client.registerInterceptor(new GZipContentInterceptor());
    Bundle transaction = new Bundle().setType(Bundle.BundleType.TRANSACTION);
    transaction.addEntry().setFullUrl("urn:uuid:0c3151bd-1cbf-4d64-b04d-cd9187a4c6e0")
        .setResource(new Patient().setGender(Enumerations.AdministrativeGender.FEMALE))
        .getRequest().setMethod(Bundle.HTTPVerb.POST).setUrl("Patient");
    Observation result = hba1c(null, 10);
    result.setSubject(new Reference(transaction.getEntryFirstRep().getFullUrl()));
    transaction.addEntry().setResource(result)
        .getRequest().setMethod(Bundle.HTTPVerb.POST).setUrl("Observation");
    for (var entry : client.transaction().withBundle(transaction).execute().getEntry()) {
      System.out.println(entry.getResponse().getStatus());
    }
    transaction.addEntry().getRequest().setMethod(Bundle.HTTPVerb.GET).setUrl("Patient");
    try {
      client.transaction().withBundle(transaction).execute();
    } catch (InvalidRequestException refusal) {
      var outcome = (OperationOutcome) refusal.getOperationOutcome();
      System.out.println(outcome.getIssueFirstRep().getDiagnostics());
    }

    try (HapiContext sender = new DefaultHapiContext()) {
      Connection connection = sender.newClient("127.0.0.1", Integer.parseInt(arguments[2]), false);
      for (int index = 3; index < arguments.length - 1; index++) {
        var message = sender.getPipeParser().parse(arguments[index]);
        ACK answer = (ACK) connection.getInitiator().sendAndReceive(message);
        System.out.println(answer.getMSA().getAcknowledgmentCode().getValue());
      }
      // HAPI's Initiator takes one message, so a batch goes by its lower layers.
      try (var socket = new java.net.Socket("127.0.0.1", Integer.parseInt(arguments[2]))) {
        var protocol = sender.getLowerLayerProtocol();
        protocol.getWriter(socket.getOutputStream()).writeMessage(arguments[arguments.length - 1]);
        byte[] batch = protocol.getReader(socket.getInputStream()).getMessage().getBytes();
        var stream = new java.io.ByteArrayInputStream(batch);
        for (var each = new Hl7InputStreamMessageIterator(stream, sender); each.hasNext(); ) {
          System.out.print(((ACK) each.next()).getMSA().getAcknowledgmentCode().getValue() + " ");
        }
        System.out.println();
      }
    }
    System.exit(0);
  }

  static Observation hba1c(String id, double value) {
    Observation result = new Observation().setStatus(Observation.ObservationStatus.FINAL);
    result.setId(id);
    result.getCode().addCoding().setSystem("http://loinc.org").setCode("4548-4");
    result.setSubject(new Reference("Patient/p1")).setEffective(DateTimeType.now());
    return result.setValue(new Quantity(value).setUnit("%"));
  }
}
