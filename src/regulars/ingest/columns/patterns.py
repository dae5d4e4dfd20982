"""The words of headers, and the forms of cells, that speak of ids and people."""

ID = r"\b(id|no|nr|num|number|code|key|ref|reference|uuid|hash)\b"
CODE = r"^[#\w/-]*\d[\w/-]*$|^\d{1,3}(?:[,.'’\s]\d{3})+$"
SERIAL = r"^\p{L}[\p{L}_/-]*\d[\d_/-]{3,}$"
NOT_THE_BUYERS = r"staff|employee|seller|vendor|supplier|cashier|\brep\b|agent|owner|merchant|\bto\b|store|\bshop\b"
NOT_THE_BUYERS += r"|server|manager|driver|sales ?(?:person|man|woman)|wait(?:er|ress)|barista|clerk|stylist"
NOT_THE_BUYERS += r"|\b(?:sold|served|handled|packed|taken) by\b"
BUYER = (
    r"\b(customer|cust|client|buyer|shopper|member|consumer|purchaser|payer|patron|retailer|stockist|pelanggan)s?\b"
    r"|\b(comprador|cliente|acheteur|kaufer|pembeli)\b"
)
SALE = r"\b(order|invoice|receipt|transaction|txn|trx|trans|inv|rcpt|bill|basket|ticket|purchase|sale)s?\b"
OF_A_PART = r"line|item|detail|product|type|status|\bof\b|post|zip|channel|territory|date|person"
ADDRESS = r"^[^@\s]+@[^@\s]+\.\w+$"
_FIRST_NAMES = (
    "aaron adam ahmed alan alex ali alice amanda amy ana andrea andrew ann anna anne anthony ashley barbara ben bob"
    " brian carlos carol chris christopher claire dan daniel david deborah elena elizabeth emily emma eric eva fatima"
    " frank george grace hannah hans helen henry jack james jan jane jason jean jennifer jessica joe john jose joseph"
    " juan julia karen kate kevin laura linda lisa lucas luis maria marie mark martin mary matthew michael michelle"
    " mike mohammed nancy nicole olivia omar patricia paul peter priya rachel rahul richard robert ryan sam sara sarah"
    " scott sofia sophie stephen steven susan thomas tom wei william"
)
PERSON = rf"(?i)^(?:(?:mrs?|ms|dr)\.? )?(?:{_FIRST_NAMES.replace(' ', '|')}) [\p{{L}}.'’-]+(?: [\p{{L}}'’-]+)?$"
