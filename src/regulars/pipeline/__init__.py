"""The work behind the verbs that spans several packages: importing, building, erasing."""
