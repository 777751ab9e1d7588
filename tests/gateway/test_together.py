"""Requests that come at once share a transaction, and nothing else."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from footwatch_gateway.inbound.batcher import RequestBatcher
from footwatch_gateway.parsing.documents import Document, Entry
from tests.fhir import media, observation


def answers(take, names):
    async def send_all():
        batcher = RequestBatcher(take)
        sent = (batcher.submit(Document("resource", [Entry("", name)])) for name in names)
        return await asyncio.gather(*sent, return_exceptions=True)

    return asyncio.run(send_all())


def test_a_request_that_can_never_be_stored_fails_alone():
    groups = []

    def take(documents):
        groups.append(names := [document.entries[0].resource for document in documents])
        if "bad" in names:
            raise ValueError("never works")
        return names

    first, bad, last = answers(take, ["a", "bad", "b"])
    assert (first, type(bad), last) == ("a", ValueError, "b")
    assert groups[0] == ["a", "bad", "b"]


def test_a_passing_fault_is_told_to_all_after_one_try():
    tries = []

    def take(documents):
        tries.append(documents)
        raise ConnectionError

    assert [type(answer) for answer in answers(take, "abc")] == [ConnectionError] * 3
    assert len(tries) == 1


def test_each_of_many_senders_gets_the_answer_to_its_own_request(served):
    def send(number):
        status = "bogus" if number % 3 == 0 else "final"
        return served.post(observation("4548-4", 8, "%", id=f"o{number}", status=status))

    with ThreadPoolExecutor(16) as senders:
        replies = list(senders.map(send, range(120)))
    for number, reply in enumerate(replies):
        assert reply.status_code == (200 if number % 3 else 400)
        assert (f"Observation/o{number}:" in reply.text) == (number % 3 == 0)
    assert sorted(row.resource for row in served.rows()) == sorted(
        f"Observation/o{number}" for number in range(120) if number % 3
    )


def test_a_photo_that_waits_for_the_blob_store_holds_up_no_other_request(served, monkeypatch):
    replies = []

    def write(url, content):
        replies.append(served.post(observation("8310-5", 39, "Cel")))
        raise ConnectionError

    monkeypatch.setattr(served.context.blobs, "write", write)
    assert served.post(media({"data": "AAAA"})).status_code == 503
    assert [reply.status_code for reply in replies] == [200]
