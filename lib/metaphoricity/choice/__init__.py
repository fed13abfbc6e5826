"""Study 1: which of two verbs will a writer choose?"""
