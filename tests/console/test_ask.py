import asyncio

from playwright.sync_api import expect

from sayso import Reply
from sayso_core.errors import Code
from sayso_core.models.providers import ProviderError
from tests.console.pages import button, review
from tests.support.shop import Gate, call


def ask(page, text):
    page.get_by_label("Your request").fill(text)
    page.keyboard.press("Enter")


def test_a_conversation_asks_back_and_keeps_its_thread_through_a_reload(console, shop):
    shop.sql("UPDATE customer SET name = 'Tim Goyer' WHERE id IN (2, 4)")
    console.serve()
    page = console.sign_in("#/ask")
    thread = page.locator(".thread")
    ask(page, "  ")
    expect(page.get_by_text("Write a request first.")).to_be_visible()
    ask(page, "add a customer with name Newt")
    expect(thread).to_contain_text("Needs your answer")
    page.reload()
    ask(page, "newt@shop.example")
    expect(review(page).get_by_role("heading", level=2)).to_contain_text("add a customer")
    expect(thread).not_to_contain_text("Needs your answer")
    button(review(page), "Approve").click()
    expect(thread).to_contain_text("Committed 1 row")
    assert shop.email(6) == "newt@shop.example"

    ask(page, "add a customer with name Ignored")
    expect(thread).to_contain_text("Needs your answer")
    ask(page, "delete customer Tim Goyer")
    page.get_by_role("list", name="Choices").get_by_role("button", name="c4@").click()
    expect(review(page).get_by_role("heading", level=2)).to_have_text("delete customer Tim Goyer")
    expect(review(page)).to_contain_text("c4@shop.example")
    button(thread, "Cancel").click()
    expect(review(page)).to_have_count(0)


def test_a_person_can_say_that_typed_text_is_no_answer(console):
    console.serve()
    page = console.sign_in("#/ask")
    ask(page, "add a customer with name Newt")
    expect(page.locator(".thread")).to_contain_text("Needs your answer")
    page.get_by_label("Your request").fill("kindly delete customer 4")
    answering = page.get_by_label("This answers the question above")
    expect(answering).to_be_checked()
    answering.uncheck()
    button(page, "Send").click()
    expect(review(page).get_by_role("heading", level=2)).to_have_text("kindly delete customer 4")
    expect(answering).to_be_hidden()


def test_examples_and_completion_come_from_the_schema(console):
    console.serve()
    page = console.sign_in("#/ask")
    request = page.get_by_label("Your request")
    page.locator(".examples button").first.wait_for()
    request.press_sequentially("show cus")
    expect(page.get_by_role("option").first).to_have_text("customer")
    request.press("Tab")
    page.keyboard.type("2\n")
    expect(page.get_by_role("cell", name="c2@shop.example")).to_be_visible()

    button(page, "Examples").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).not_to_contain_text("tax")
    dialog.get_by_role("button", name="delete customer").click()
    assert request.input_value().startswith("delete customer")


def test_a_failed_model_is_retried_in_place_and_its_markdown_stays_inert(console, shop):
    gate, prompts = Gate(), []
    text = "We open at **nine**:\n- see [the map](https://maps.example/x)\n- ![x](/x.png) <i>y</i>"

    class Flaky:
        async def propose(self, prompt):
            prompts.append(prompt)
            if len(prompts) == 1:
                raise ProviderError(Code.PROVIDER_FAILED, "Check the API key.")
            if prompt.messages[-1].role != "tool":
                return Reply(calls=[call("opening_hours")])
            await asyncio.to_thread(gate)
            return Reply(text=text)

    app = shop.app(provider=Flaky())
    app.lookup(lambda ctx: "9 to 5", name="opening_hours")
    console.serve(app)
    page = console.sign_in("#/ask")
    thread = page.locator(".thread")
    ask(page, "when do we open?")
    expect(thread).to_contain_text("The model did not answer.")
    expect(thread).not_to_contain_text("API key")
    try:
        button(thread, "Retry").click()
        expect(thread).to_contain_text("step 2")
    finally:
        gate.opened.set()
    expect(thread).to_contain_text("Answered")
    expect(button(thread, "Retry")).to_have_count(0)
    answer = thread.locator(".markdown")
    expect(answer.locator("strong")).to_have_text(["nine"])
    expect(answer.get_by_role("listitem")).to_have_text(
        ["see the map (https://maps.example/x)", "x (/x.png) <i>y</i>"]
    )
    expect(answer.locator("a, img, i")).to_have_count(0)


def test_a_long_answer_leads_to_the_rest_and_each_row_to_its_history(console, shop):
    for _ in range(4):
        shop.sql("INSERT INTO orders (customer_id, total, refunded) SELECT 1, 1, 0 FROM orders")
    console.serve()
    page = console.sign_in("#/ask")
    ask(page, "show orders")
    expect(page.locator(".thread")).to_contain_text("The first 50 of 80 rows.")
    button(page, "Show more").click()
    page.get_by_role("link", name="80", exact=True).click()
    expect(page.get_by_role("heading", name="History of orders 80")).to_be_visible()
