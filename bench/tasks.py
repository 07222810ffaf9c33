"""The bodies of the jobs. A copy goes into each site's folder, and the peers import it."""

import time


def nothing():
    pass


def ping():
    began = time.time()
    with open("pings", "w") as pipe:
        print(began, file=pipe)


def clock():
    return {"at": time.time()}


def nap(seconds):
    time.sleep(seconds)


def invoices(count):
    return [{"customer": f"customer {n}", "items": n % 50, "rate": 1.25} for n in range(count)]


def invoice(ctx, customer, items, rate):
    for line in range(10):
        ctx.log.info("line %d of the invoice for %s", line, customer)
    return {"customer": customer, "total": items * rate}


def refuse(ctx):
    ctx.return_code = 3


def rows(size):
    return {"rows": [{"n": n} for n in range(size)]}


def take(file):
    pass


def hang(event):
    time.sleep(3600)
