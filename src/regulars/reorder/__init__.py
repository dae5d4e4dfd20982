"""Who is due to buy what again, and who is likely to buy a given product."""
